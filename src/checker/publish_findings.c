/* Keeps the shared list of findings level with the engine's. */
#include <stdio.h>
#include <unistd.h>

#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/footprints.h"
#include "checker/notes.h"
#include "checker/publish.h"
#include "checker/publish_stacks.h"

struct published {
    struct race_pair pair;
    uint64_t count;
    enum race_strength strength; /* RACE_GUARANTEED until it has a record */
    int index;                   /* in the shared list, which notes its own overflow; or negative */
};

static VEC(struct published) published; /* in the engine's order */
static uint64_t published_changes;
static struct race_gaps published_gaps;

static struct shared_race_note describe_note(const struct note *note)
{
    struct shared_race_note out = {
        .stream = note->stream,
        .stack = publish_stack(note->place),
        .kernel_id = note->kernel_id,
        .graph_node = note->graph_node,
        .thread = note->thread,
        .action = note->action,
        .stream_kind = note->stream_kind,
        .in_stream = note->in_stream,
        .is_after_a_wait = note->is_after_a_wait,
    };

    snprintf(out.call, sizeof out.call, "%s", note->call ? note->call : "");
    return out;
}

static struct shared_race_actor describe_actor(const struct race_actor *actor, uint64_t address)
{
    uint64_t site = actor->access.site;
    struct shared_race_actor out = {
        .note = describe_note(note_get(actor->origin.tag)),
        .device = actor->origin.device,
        .scope = actor->access.scope,
        .writes = actor->access.writes,
        .in_kernel = (site & KERNEL_SITE_BIT) != 0,
    };

    if (!out.in_kernel) {
        out.stack = publish_stack(site);
        return out;
    }
    struct gpu_thread who = footprints_find_thread(site, actor->origin.tag, address);

    out.kernel_id = (site & ~KERNEL_SITE_BIT) >> 32;
    out.site_id = (uint32_t)site;
    out.has_block = who.has_block;
    out.has_thread = who.has_thread;
    memcpy(out.block, who.block, sizeof out.block);
    memcpy(out.thread, who.thread, sizeof out.thread);
    return out;
}

static int add_record(const struct race_conflict *conflict)
{
    const struct note *allocation = note_get(conflict->region.tag);
    union {
        struct shared_race_finding finding;
        char bytes[sizeof(struct shared_race_finding) + RACE_VARIABLE_BYTES];
    } record = {.finding = {
                    .actors = {describe_actor(&conflict->first, conflict->address),
                               describe_actor(&conflict->second, conflict->address)},
                    .allocation = describe_note(allocation),
                    .address = conflict->address,
                    .start = conflict->region.start,
                    .size = conflict->region.size,
                    .process = getpid(),
                    .strength = conflict->strength,
                    .memory_kind = conflict->region.kind,
                }};
    char *variable = record.bytes + sizeof record.finding;

    snprintf(variable, RACE_VARIABLE_BYTES, "%s", allocation->variable ? allocation->variable : "");
    return shared_list_add(agent.trace.shared, SHARED_RACE_FINDINGS, &record,
                           sizeof record.finding + strlen(variable) + 1);
}

/* A pair that gets worse has a second record, and warpbee merges the two. */
static void update(struct published *known, const struct race_finding *finding)
{
    if (finding->example.strength < known->strength) {
        known->index = add_record(&finding->example);
        known->strength = finding->example.strength;
    }
    if (known->index >= 0 && finding->count != known->count)
        agent.trace.shared->race.finding_counts[known->index] += finding->count - known->count;
    known->count = finding->count;
}

/* The engine's list only gains entries, so whatever differs at an index is new. */
static struct published *published_at(size_t index, const struct race_conflict *conflict)
{
    struct published fresh = {race_conflict_pair(conflict), .strength = RACE_GUARANTEED};
    bool is_known =
        index < published.count && !race_pairs_compare(published.items[index].pair, fresh.pair);

    return is_known || vec_insert(&published, index, fresh) ? &published.items[index] : NULL;
}

static void publish_gap(uint64_t now, uint64_t before, const char *what)
{
    if (now != before)
        publish_unchecked(now - before, "%s", what);
}

static void publish_gaps(const struct race_gaps *gaps)
{
    publish_gap(gaps->steps, published_gaps.steps,
                "launches, copies and runs of host accesses: too much was unordered at once, or "
                "memory ran out");
    publish_gap(gaps->unkept_accesses, published_gaps.unkept_accesses,
                "accesses that were not compared with later ones: raise --history");
    publish_gap(gaps->unallocated_bytes, published_gaps.unallocated_bytes,
                "bytes that were touched outside every known allocation");
    publish_gap(gaps->dropped_conflicts, published_gaps.dropped_conflicts,
                "conflicts that were found after a process's list of findings was full");
    published_gaps = *gaps;
}

void publish_findings(void)
{
    struct race_summary summary = race_engine_summary(checker.engine);

    publish_stacks_catch_up();
    publish_gaps(&summary.gaps);
    if (summary.finding_changes == published_changes)
        return;
    published_changes = summary.finding_changes;
    for (size_t i = 0; i < summary.finding_count; i++) {
        struct published *known = published_at(i, &summary.findings[i].example);

        if (!known) {
            publish_unchecked(1, "times that there was no memory to hand findings over");
            return;
        }
        update(known, &summary.findings[i]);
    }
}
