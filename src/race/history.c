#include "race/history.h"

struct record {
    struct race_step *step;
    struct race_access access;
    struct race_bytes bytes;
    uint64_t first, end; /* no block outside these has any of the bytes */
};

/* A union that is kept as sets of halving sizes, so that adding to it seldom copies it all. */
struct cover {
    struct race_bytes sets[64];
    size_t count;
};

struct race_trail {
    uint32_t chain;
    VEC(struct record) records; /* by their steps' ticks */
    size_t cost_after_tidy, offered_since_tidy;
};

static struct race_actor actor_of(const struct record *record)
{
    return (struct race_actor){record->access, record->step->origin};
}

static void judge_pair(struct race_ledger *ledger, const struct race_history *history,
                       const struct record *first, const struct record *second)
{
    const struct race_step *earlier = first->step;
    struct race_conflict conflict = {
        .first = actor_of(first),
        .second = actor_of(second),
        .strength = race_clock_follows(&second->step->clock, earlier->chain, earlier->tick),
        .region = history->region};

    if (conflict.strength != RACE_GUARANTEED && !earlier->origin.looks_back &&
        race_actors_conflict(&conflict.first, &conflict.second) &&
        race_bytes_meet(&first->bytes, &second->bytes, &conflict.address))
        race_findings_add(&ledger->findings, &conflict, ledger->reports);
}

static void judge(struct race_ledger *ledger, const struct race_history *history,
                  const struct record *arrival)
{
    vec_for_each (trail, &history->trails) {
        uint64_t behind = race_clock_at(&arrival->step->clock, trail->chain).guaranteed;

        /* A step is ordered with all of its own chain. */
        if (trail->chain == arrival->step->chain)
            continue;
        for (size_t i = trail->records.count; i--;) {
            const struct record *kept = &trail->records.items[i];

            if (kept->step->tick <= behind)
                break;
            if (kept->end <= arrival->first || arrival->end <= kept->first)
                continue;
            if (kept->step->tick < arrival->step->tick)
                judge_pair(ledger, history, kept, arrival);
            else
                judge_pair(ledger, history, arrival, kept);
        }
    }
}

/* Records may share a step; each is charged for it. */
static size_t cost_of(const struct record *record)
{
    return sizeof *record + record->bytes.runs.capacity * sizeof(struct race_run) +
           sizeof *record->step + record->step->clock.chains.capacity * sizeof(struct race_ticks);
}

static void forget(struct race_ledger *ledger, struct record *record)
{
    ledger->history_bytes -= cost_of(record);
    race_step_drop(&ledger->order, record->step);
    race_bytes_free(&record->bytes);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_ticks(const void *left, const void *right)
{
    const struct record *a = left, *b = right;

    return COMPARE(a->step->tick, b->step->tick);
}

/* Alike records conflict with the same accesses, in the same finding. */
static int compare_kinds(const struct record *a, const struct record *b)
{
    if (a->access.site != b->access.site)
        return COMPARE(a->access.site, b->access.site);
    if (a->access.writes != b->access.writes)
        return COMPARE(a->access.writes, b->access.writes);
    if (a->access.scope != b->access.scope)
        return COMPARE(a->access.scope, b->access.scope);
    if (a->step->origin.looks_back != b->step->origin.looks_back)
        return COMPARE(a->step->origin.looks_back, b->step->origin.looks_back);
    return COMPARE(a->step->origin.device, b->step->origin.device);
}

static int compare_kinds_then_newest(const void *left, const void *right)
{
    int order = compare_kinds(left, right);

    return order ? order : compare_ticks(right, left);
}

/* Where memory runs out, it covers less. */
static void cover_add(struct cover *cover, const struct race_bytes *bytes)
{
    struct race_bytes *top = &cover->sets[cover->count++];

    race_bytes_unite(top, top, bytes);
    for (; top > cover->sets && 2 * top->runs.count >= top[-1].runs.count; top--) {
        race_bytes_unite(top - 1, top - 1, top);
        race_bytes_free(top);
        cover->count--;
    }
}

static void cover_take_from(const struct cover *cover, struct race_bytes *bytes)
{
    uint64_t address;

    for (size_t i = 0; i < cover->count; i++)
        if (race_bytes_meet(bytes, &cover->sets[i], &address))
            race_bytes_subtract(bytes, bytes, &cover->sets[i]);
}

/* Takes from each record the bytes that a later, alike and settled one holds. No access still to
 * come can precede a settled step, so one that lacks an order with the older record lacks it with
 * the newer too. Where memory runs out, a record just keeps its bytes. */
static void shrink_alike(struct race_ledger *ledger, struct record *records, size_t count)
{
    struct cover cover = {0};

    for (size_t i = 0; i < count; i++) {
        struct record *record = &records[i];

        ledger->history_bytes -= cost_of(record);
        cover_take_from(&cover, &record->bytes);
        ledger->history_bytes += cost_of(record);
        if (i + 1 < count && record->bytes.runs.count &&
            race_step_is_settled(&ledger->order, record->step))
            cover_add(&cover, &record->bytes);
    }
    while (cover.count)
        race_bytes_free(&cover.sets[--cover.count]);
}

static void tidy(struct race_ledger *ledger, struct race_trail *trail)
{
    struct record *records = trail->records.items;
    size_t count = trail->records.count;

    trail->cost_after_tidy = trail->offered_since_tidy = 0;
    if (!count)
        return;
    qsort(records, count, sizeof *records, compare_kinds_then_newest);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_kinds(&records[first], &records[end]))
            end++;
        shrink_alike(ledger, records + first, end - first);
    }
    trail->records.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!records[i].bytes.runs.count) {
            forget(ledger, &records[i]);
            continue;
        }
        trail->cost_after_tidy += cost_of(&records[i]);
        records[trail->records.count++] = records[i];
    }
    qsort(records, trail->records.count, sizeof *records, compare_ticks);
}

static struct race_trail *trail_of(struct race_history *history, uint32_t chain)
{
    vec_for_each (trail, &history->trails)
        if (trail->chain == chain)
            return trail;
    if (!vec_push(&history->trails, (struct race_trail){.chain = chain}))
        return NULL;
    return &history->trails.items[history->trails.count - 1];
}

static bool keep(struct race_ledger *ledger, struct race_history *history, struct record record)
{
    struct race_trail *trail = trail_of(history, record.step->chain);

    if (!trail)
        return false;
    /* Tidying at each doubling spreads its cost evenly over the reports. */
    if (trail->offered_since_tidy > trail->cost_after_tidy)
        tidy(ledger, trail);

    size_t cost = cost_of(&record), place = trail->records.count;

    trail->offered_since_tidy += cost;
    while (place && trail->records.items[place - 1].step->tick > record.step->tick)
        place--;
    if (ledger->history_bytes + cost > ledger->history_budget ||
        !vec_insert(&trail->records, place, record))
        return false;
    race_step_hold(record.step);
    ledger->history_bytes += cost;
    return true;
}

bool race_history_add(struct race_ledger *ledger, struct race_history *history,
                      struct race_step *step, struct race_access access, struct race_bytes *bytes)
{
    struct record record = {.step = step, .access = access, .bytes = *bytes};

    if (bytes->runs.count) {
        record.first = bytes->runs.items[0].first;
        record.end = bytes->runs.items[bytes->runs.count - 1].end;
    }
    *bytes = (struct race_bytes){0};
    judge(ledger, history, &record);
    if (keep(ledger, history, record))
        return true;
    race_bytes_free(&record.bytes);
    return false;
}

bool race_history_forget(struct race_ledger *ledger, struct race_history *history,
                         const struct race_clock *clock)
{
    bool is_empty = true;

    vec_for_each (trail, &history->trails) {
        uint64_t behind = race_clock_at(clock, trail->chain).guaranteed;
        size_t kept = 0;

        vec_for_each (record, &trail->records) {
            if (record->step->tick <= behind)
                forget(ledger, record);
            else
                trail->records.items[kept++] = *record;
        }
        trail->records.count = kept;
        is_empty &= !kept;
    }
    return is_empty;
}

void race_history_free(struct race_ledger *ledger, struct race_history *history)
{
    vec_for_each (trail, &history->trails) {
        vec_for_each (record, &trail->records)
            forget(ledger, record);
        vec_free(&trail->records);
    }
    vec_free(&history->trails);
}
