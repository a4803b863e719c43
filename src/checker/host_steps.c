#include "checker/host_steps.h"

#include "base/util.h"
#include "checker/allocations.h"
#include "checker/checker.h"
#include "checker/holds.h"
#include "checker/notes.h"
#include "checker/publish.h"

typedef VEC(struct race_run) run_list;

static uint64_t kind_of(const struct host_access *access)
{
    return (uint64_t)access->place << 2 | access->writes << 1 | access->is_atomic;
}

static int compare_kinds(const void *left, const void *right)
{
    uint64_t a = kind_of(left), b = kind_of(right);

    return (a > b) - (a < b);
}

/* The bits of the block's bytes that lie in [start, end). */
static uint64_t mask_in_block(uint64_t block, uint64_t start, uint64_t end)
{
    uint64_t base = block * RACE_BLOCK_BYTES;
    uint64_t low = max_u64(start, base) - base, high = min_u64(end - base, RACE_BLOCK_BYTES);

    return UINT64_MAX << low & UINT64_MAX >> (RACE_BLOCK_BYTES - high);
}

static bool add_range(run_list *runs, uint64_t start, uint64_t end)
{
    uint64_t first = start / RACE_BLOCK_BYTES, last = (end - 1) / RACE_BLOCK_BYTES;

    return vec_push(runs, (struct race_run){first, first + 1, mask_in_block(first, start, end)}) &&
           (first + 1 >= last || vec_push(runs, (struct race_run){first + 1, last, UINT64_MAX})) &&
           (first == last ||
            vec_push(runs, (struct race_run){last, last + 1, mask_in_block(last, start, end)}));
}

/* A watched page may hold other data too. */
static bool add_watched_parts(run_list *runs, const struct host_access *access)
{
    uint64_t start = min_u64(access->address, RACE_ADDRESS_LIMIT);
    uint64_t end = start + min_u64(access->size, RACE_ADDRESS_LIMIT - start);
    struct race_region region;

    for (; start < end && allocations_next(start, &region) && region.start < end;
         start = region.start + region.size) {
        bool is_watched = region.kind == RACE_PINNED || region.kind == RACE_REGISTERED ||
                          region.kind == RACE_MANAGED;

        if (is_watched && !add_range(runs, max_u64(start, region.start),
                                     min_u64(end, region.start + region.size)))
            return false;
    }
    return true;
}

static void report_alike(struct race_step *step, const struct host_access *accesses, size_t count)
{
    struct race_access access = {accesses->place, accesses->writes,
                                 accesses->is_atomic ? RACE_SYSTEM_SCOPE : RACE_NOT_ATOMIC};
    struct race_bytes bytes = {0};
    run_list runs = {0};
    bool has_memory = true;

    for (size_t i = 0; has_memory && i < count; i++)
        has_memory = add_watched_parts(&runs, &accesses[i]);
    if (!has_memory || race_bytes_from_runs(&bytes, runs.items, runs.count, NULL))
        publish_unchecked(count, "host accesses for which memory ran out");
    race_engine_report(checker.engine, step, access, &bytes);
    race_bytes_free(&bytes);
    vec_free(&runs);
}

/* Memory is watched only from an enqueue on, so whether an access that came before one is seen
 * depends on chance. It is therefore never compared with later work. */
static struct race_step *open_step(struct host_thread *thread, const struct host_access *accesses,
                                   size_t count)
{
    struct note note = {ACTION_HOST, .thread = thread->id, .is_after_a_wait = true};

    for (size_t i = 0; note.is_after_a_wait && i < count; i++)
        note.is_after_a_wait = holds_are_awaited(accesses[i].address);
    return race_step_open(checker.order, &thread->timeline,
                          (struct race_origin){note_keep(&note), RACE_HOST, .looks_back = true});
}

void host_steps_report(struct host_thread *thread, struct host_access *accesses, size_t count)
{
    if (!count)
        return;
    struct race_step *step =
        thread->in_function ? thread->function : open_step(thread, accesses, count);

    qsort(accesses, count, sizeof *accesses, compare_kinds);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && !compare_kinds(&accesses[first], &accesses[end]))
            end++;
        report_alike(step, accesses + first, end - first);
    }
    if (!thread->in_function)
        race_step_close(checker.order, step);
    publish_tally(TALLY_HOST_ACCESSES, count);
}
