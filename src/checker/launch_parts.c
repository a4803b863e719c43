#include "checker/launch_parts.h"

#include "agent/agent.h"
#include "agent/markers.h"
#include "checker/checker.h"
#include "checker/footprints_state.h"
#include "checker/publish.h"

/* So many launches may be made past one that has ended and is still unread. */
enum { LARGEST_LEAD = 1024 };
/* A few large footprints take more memory than that many small ones. */
enum { MOST_WAITING_WORDS = 1 << 19 };

static __thread struct making {
    const struct launch_part *parts;
    size_t count;
} making __attribute__((tls_model("initial-exec")));

uint32_t footprints_name_launch(cu_stream stream)
{
    for (const struct launch_part *part = making.parts; part && part < making.parts + making.count;
         part++)
        if (part->flight && (making.count == 1 || part->destination.stream == stream))
            return part->flight->mark;
    return MARK_FOREIGN;
}

/* Helping the analysis never waits for the GPU, which may be waiting for this thread. */
static void keep_pace(struct collection *collection)
{
    pthread_mutex_lock(&footprints.lock);
    uint32_t earlier = (collection->last_tag - LARGEST_LEAD) % FOOTPRINT_TAGS;

    pthread_mutex_unlock(&footprints.lock);
    if (collection->ring.inbox->receipts[earlier] || footprint_ring_lags(&collection->ring) ||
        footprints.waiting_words > MOST_WAITING_WORDS)
        footprints_pump();
}

/* Returns why there is none, or NULL. */
static const char *begin_flight(struct launch_part *part)
{
    struct collection *collection = collection_find(part->destination.context);

    if (!collection || collection->obstacle.text[0] || !collection->table.slot_count)
        return collection && collection->obstacle.text[0] ? collection->obstacle.text
                                                          : "their context has no table";
    struct flight *flight = calloc(1, sizeof *flight);

    if (!flight)
        return "memory ran out";
    *flight = (struct flight){collection, part->kernel, .step = part->step};
    memcpy(flight->grid, part->config.shape.grid, sizeof flight->grid);
    memcpy(flight->block, part->config.shape.block, sizeof flight->block);
    keep_pace(collection);
    checker_lock();
    bool wants_witnesses = witnesses_are_wanted(flight);

    checker_unlock();
    if (!flight_list(flight, wants_witnesses) &&
        !(footprints_pump() && flight_list(flight, wants_witnesses))) {
        free(flight);
        return "4,095 others of their context had not ended";
    }
    part->flight = flight;
    return NULL;
}

static cu_result launch_collector(const struct launch_part *part)
{
    const struct collection *collection = part->flight->collection;
    struct collector_job job = collector_job_for(&collection->table, &collection->ring,
                                                 collection->inbox, part->flight->mark);
    bool pushed;

    if (!markers_enter_stream(part->destination.stream, &pushed))
        return CUDA_INVALID_CONTEXT;
    cu_result result = agent.driver->launch_kernel(
        collection->collector, collector_blocks(&collection->table), 1, 1, COLLECTOR_BLOCK_THREADS,
        1, 1, 0, part->destination.stream, (void *[]){&job}, NULL);

    markers_leave_stream(pushed);
    return result;
}

/* Once its collector is queued, the flight belongs to whoever pumps. Without one it keeps its tag
 * for good, as its slots do. */
static void end_flight(const struct launch_part *part, cu_result launched)
{
    cu_result collecting = launched ? launched : launch_collector(part);

    if (!collecting)
        return;
    pthread_mutex_lock(&footprints.pumping);
    if (launched)
        flight_drop(part->flight);
    else
        flight_close_step(part->flight);
    pthread_mutex_unlock(&footprints.pumping);
    if (!launched)
        publish_unchecked(1, "launches whose footprint could not be collected: %s",
                          driver_error_name(agent.driver, collecting));
}

static void account(const struct launch_part *part)
{
    if (!part->function)
        return;
    publish_tally(TALLY_LAUNCHES, 1);
    if (!part->kernel)
        publish_unchecked(1, "launches of kernels that the checker could not list");
    else if (part->kernel->gap)
        publish_unchecked(1, "%s", part->kernel->gap);
}

/* A graph has no probed kernels if its context has no table. */
static bool may_leave_footprint(const struct launch_part *part)
{
    const struct collection *collection =
        part->function ? NULL : collection_find(part->destination.context);

    return part->kernel ? part->kernel->has_sites : collection && collection->table.slot_count;
}

cu_result launch_parts(const struct checked_call *call, struct launch_part *parts, size_t count)
{
    const char *obstacle = NULL;

    for (struct launch_part *part = parts; part < parts + count; part++) {
        const char *reason = may_leave_footprint(part) ? begin_flight(part) : NULL;

        obstacle = reason ? reason : obstacle;
    }
    making = (struct making){parts, count};
    cu_result result = call_proceed(call);

    making = (struct making){0};
    for (struct launch_part *part = parts; part < parts + count; part++) {
        if (part->flight)
            end_flight(part, result);
        else
            flight_close_step(&(struct flight){.step = part->step});
        if (!result)
            account(part);
    }
    if (obstacle && !result)
        publish_unchecked(1, "launches without a footprint: %s", obstacle);
    return result;
}
