#include "agent/events.h"

#include <limits.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "driver/clock.h"
#include "maps/ring_drain.h"
#include "trace/events.h"

enum {
    LONGEST_PAUSE_MS = 8,
    FLOOD_BYTES = 256 << 10,
    /* The rest of EVENTS_FINISH_MS is for counting what is left, which is much faster. */
    HAND_OVER_MS = EVENTS_FINISH_MS * 3 / 5,
};

struct pumped_ring {
    const struct map *map;
    struct ring_drain *drain;
    struct event_producer *producer;
    uint64_t moved_bytes; /* in this round */
    bool refused, broken;
    bool only_counts; /* in the last drain */
};

struct context_events {
    cu_stream stream;
    uint64_t due_ns;
    unsigned pause_ms;
    uint32_t count;
    struct pumped_ring rings[MAX_MAPS];
};

static bool needs_pumping(const struct map *map)
{
    return map_kind_of(map->type) == KIND_RING && map->used_on_device;
}

static int open_ring(struct context_events *events, cu_address rings, uint32_t index,
                     struct error *error)
{
    const struct map_set *maps = agent.trace.plan.maps;
    int status = 0;

    if (!events->stream)
        status = driver_check(
            agent.driver, agent.driver->stream_create(&events->stream, CUDA_STREAM_NON_BLOCKING),
            "create a stream for events", error);
    if (status)
        return status;

    struct pumped_ring *ring = &events->rings[events->count++];
    ring->map = &maps->maps[index];
    ring->producer = event_producer_open(agent.trace.queues, maps, index);
    if (!ring->producer)
        return error_no_memory(error);
    return ring_drain_open_device(ring->map, agent.driver, rings, events->stream, &ring->drain,
                                  error);
}

int events_open(cu_address rings, struct context_events **out, struct error *error)
{
    const struct map_set *maps = agent.trace.plan.maps;
    struct context_events *events = calloc(1, sizeof *events);
    int status = events ? 0 : error_no_memory(error);

    for (uint32_t i = 0; !status && i < maps->count; i++)
        if (needs_pumping(&maps->maps[i]))
            status = open_ring(events, rings, i, error);
    *out = status || !events->count ? NULL : events;
    if (!*out)
        events_close(events);
    return status;
}

void events_close(struct context_events *events)
{
    for (uint32_t i = 0; events && i < events->count; i++) {
        ring_drain_close(events->rings[i].drain, false);
        event_producer_close(events->rings[i].producer);
    }
    free(events);
}

unsigned events_due_in_ms(const struct context_events *events)
{
    uint64_t now = clock_now_ns();

    if (!events)
        return UINT_MAX;
    return events->due_ns > now ? round_up(events->due_ns - now, NS_PER_MS) / NS_PER_MS : 0;
}

/* The number of batches taken, or -ETIMEDOUT. */
static int run_round(struct pumped_ring *ring, ring_batch_taker *take)
{
    struct error error;
    int taken = ring->broken ? 0 : ring_drain_batches(ring->drain, take, ring, &error);

    if (taken >= 0 || taken == -ETIMEDOUT)
        return taken;
    ring->broken = true;
    agent_report_loss("%s, so events are lost uncounted", error.text);
    return 0;
}

static bool forward(void *context, const uint8_t *batch, uint32_t size, uint32_t events)
{
    struct pumped_ring *ring = context;

    ring->refused = events && !event_producer_forward(ring->producer, batch, size, false);
    ring->moved_bytes += ring->refused ? 0 : size;
    return !ring->refused;
}

/* Copies compete with the application's own calls, so a trickle is left to gather. */
static unsigned pump_ring(struct pumped_ring *ring, unsigned idle_pause_ms)
{
    ring->moved_bytes = 0;
    if (run_round(ring, forward) <= 0)
        return idle_pause_ms;

    uint64_t waiting = ring->refused ? 0 : ring_drain_backlog(ring->drain);
    return ring->moved_bytes + waiting < min_u64(ring->map->layout.ring_bytes / 32, FLOOD_BYTES);
}

void events_pump(struct context_events *events)
{
    if (events_due_in_ms(events))
        return;
    unsigned pause_ms = min_u64(events->pause_ms + 1, LONGEST_PAUSE_MS);

    for (uint32_t i = 0; i < events->count; i++)
        pause_ms = min_u64(pause_ms, pump_ring(&events->rings[i], pause_ms));
    events->pause_ms = pause_ms;
    events->due_ns = clock_now_ns() + pause_ms * NS_PER_MS;
}

static bool forward_or_drop(void *context, const uint8_t *batch, uint32_t size, uint32_t events)
{
    const struct pumped_ring *ring = context;

    if (events && (ring->only_counts || !event_producer_forward(ring->producer, batch, size, true)))
        event_producer_drop(ring->producer, events);
    return true;
}

static void finish_ring(struct pumped_ring *ring, uint64_t start)
{
    bool abandoned = event_producer_is_abandoned(ring->producer);
    int taken;

    do {
        ring->only_counts = abandoned || clock_ms_since(start) > HAND_OVER_MS;
        taken = run_round(ring, forward_or_drop);
    } while ((taken == -ETIMEDOUT || (taken && ring_drain_backlog(ring->drain))) &&
             clock_ms_since(start) < EVENTS_FINISH_MS);
    if (!ring->broken && (taken < 0 || ring_drain_backlog(ring->drain)))
        agent_report_loss("the ring '%s' could not be emptied, so events are lost uncounted",
                          ring->map->name);
}

void events_finish(struct context_events *events)
{
    uint64_t start = clock_now_ns();

    for (uint32_t i = 0; events && i < events->count; i++)
        finish_ring(&events->rings[i], start);
}
