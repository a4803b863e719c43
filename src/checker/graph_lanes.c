/* Each of the program's streams has lanes of its own. Its launches are in order anyway, so sharing
 * them makes no graph wait for another. */
#include "checker/graph_lanes.h"

#include <unistd.h>

#include "agent/agent.h"
#include "checker/graphs.h"
#include "checker/stream_api.h"
#include "driver/clock.h"

enum { MAX_SETS = 32, PATIENCE_MS = 2000, NAP_US = 50 };

static struct lane_set {
    struct lanes lanes;
    struct destination destination; /* without a stream if the set is unused */
    pid_t stream_owner;             /* of a thread's own stream */
    pid_t holder;                   /* or 0 */
    bool is_stuck;                  /* somebody has waited for this holder in vain */
    uint64_t last_use;
} sets[MAX_SETS];

static _Atomic unsigned held;
static uint64_t uses;

static pid_t owner_of(const struct destination *destination)
{
    return destination->stream == CUDA_THREADS_STREAM ? gettid() : 0;
}

static struct lane_set *find(const struct destination *destination)
{
    pid_t owner = owner_of(destination);

    for (struct lane_set *set = sets; set < sets + MAX_SETS; set++)
        if (set->destination.stream == destination->stream &&
            set->destination.scope == destination->scope && set->stream_owner == owner)
            return set;
    return NULL;
}

/* Returns with the lock. The holder may be blocked behind work that waits for this thread. */
static struct lane_set *await_holder(const struct destination *destination)
{
    uint64_t deadline = clock_now_ns() + PATIENCE_MS * NS_PER_MS;

    for (;;) {
        checker_lock();
        struct lane_set *set = find(destination);

        if (!set || !set->holder || set->holder == gettid())
            return set;
        set->is_stuck |= clock_now_ns() > deadline;
        if (set->is_stuck)
            return set;
        checker_unlock();
        usleep(NAP_US);
    }
}

void graphs_await_replay(const struct destination *destination)
{
    if (!held)
        return;
    await_holder(destination);
    checker_unlock();
}

static struct lane_set *longest_unused(void)
{
    struct lane_set *best = NULL;

    for (struct lane_set *set = sets; set < sets + MAX_SETS; set++)
        if (!set->holder && (!best || set->last_use < best->last_use))
            best = set;
    return best;
}

static cu_result make_streams(struct lanes *lanes, unsigned count)
{
    cu_result result = CUDA_OK;

    for (unsigned lane = 1; !result && lane < count; lane++) {
        cu_stream made;
        int priority;

        if (lanes->streams[lane])
            continue;
        if (graph_driver.get_priority(lanes->streams[0], &priority))
            priority = 0;
        result =
            agent.driver->stream_create_with_priority(&made, CUDA_STREAM_NON_BLOCKING, priority);
        if (!result)
            lanes->streams[lane] = made;
    }
    return result;
}

struct lanes *lanes_claim(const struct destination *destination, unsigned count)
{
    struct lane_set *own = await_holder(destination), *set = own ? own : longest_unused();
    struct lanes given_up = {0};

    if (!set || set->holder) {
        checker_unlock();
        return NULL;
    }
    if (!own) {
        given_up = set->lanes;
        *set = (struct lane_set){.lanes.streams[0] = destination->stream,
                                 .destination = *destination,
                                 .stream_owner = owner_of(destination)};
    }
    set->holder = gettid();
    set->last_use = ++uses;
    held++;
    for (unsigned lane = 1; lane < MAX_LANES; lane++)
        if (given_up.streams[lane])
            streams_forget(given_up.streams[lane]);
    checker_unlock();
    for (unsigned lane = 1; lane < MAX_LANES; lane++)
        if (given_up.streams[lane])
            agent.driver->stream_destroy(given_up.streams[lane]);
    if (!make_streams(&set->lanes, count))
        return &set->lanes;
    lanes_give_back(&set->lanes);
    return NULL;
}

void lanes_give_back(struct lanes *lanes)
{
    struct lane_set *set = (struct lane_set *)lanes;

    checker_lock();
    set->holder = 0;
    set->is_stuck = false;
    held--;
    checker_unlock();
}

/* The next stream with this handle must not wait behind these lanes' work. */
void graphs_forget_stream(cu_stream stream)
{
    for (struct lane_set *set = sets; set < sets + MAX_SETS; set++) {
        if (set->destination.stream == stream) {
            set->destination.stream = NULL;
            set->last_use = 0;
        }
    }
}

void lanes_forget_context(cu_context context)
{
    for (struct lane_set *set = sets; set < sets + MAX_SETS; set++)
        if (set->destination.scope == context || set->destination.context == context)
            *set = (struct lane_set){.holder = set->holder};
}
