#include "trace/event_queue.h"

#include <unistd.h>

#include "trace/peer.h"

enum { FLOW_BYTES = 8 << 20, MIN_LANES = 16, HEADER_BYTES = MAP_PAGE_BYTES };
_Static_assert(sizeof(struct event_queue_header) <= HEADER_BYTES, "the header has one page");

/* Of address space. Large rings get fewer lanes. */
#define LANES_BUDGET (UINT64_C(16) << 30)

static uint64_t lay_out(const struct map *map, struct event_queue *queue)
{
    if (map_kind_of(map->type) != KIND_RING)
        return 0;
    queue->shape = ring_shape_of(map);
    queue->lap_bytes[CIRCLE_FLOW] = FLOW_BYTES;
    queue->lap_bytes[CIRCLE_SPILL] = queue->shape.bytes;
    queue->lane_bytes = 0;
    for (unsigned kind = 0; kind < CIRCLE_KINDS; kind++) {
        queue->circle_offsets[kind] = queue->lane_bytes;
        queue->lane_bytes +=
            round_up(queue->lap_bytes[kind] + queue->shape.batch_bytes, MAP_PAGE_BYTES);
    }
    queue->lane_count =
        min_u64(max_u64(LANES_BUDGET / queue->lane_bytes, MIN_LANES), EVENT_MAX_LANES);
    return HEADER_BYTES + queue->lane_count * queue->lane_bytes;
}

static uint64_t bytes_before(const struct map_set *maps, uint32_t map)
{
    struct event_queue queue;
    uint64_t bytes = 0;

    for (uint32_t i = 0; i < map; i++)
        bytes += lay_out(&maps->maps[i], &queue);
    return bytes;
}

uint64_t event_queues_bytes(const struct map_set *maps)
{
    return bytes_before(maps, maps->count);
}

struct event_queue event_queue_find(uint8_t *queues, const struct map_set *maps, uint32_t map)
{
    struct event_queue queue = {.header = (void *)(queues + bytes_before(maps, map))};

    lay_out(&maps->maps[map], &queue);
    return queue;
}

struct event_counts event_queue_counts(const uint8_t *queues, const struct map_set *maps,
                                       uint32_t map)
{
    const struct event_queue_header *header = (const void *)(queues + bytes_before(maps, map));

    return (struct event_counts){header->received, header->dropped, header->damaged};
}

uint8_t *event_queue_place(const struct event_queue *queue, uint32_t lane,
                           enum event_circle_kind kind, uint64_t position)
{
    return (uint8_t *)queue->header + HEADER_BYTES + lane * queue->lane_bytes +
           queue->circle_offsets[kind] + position % queue->lap_bytes[kind] / RING_UNIT * RING_UNIT;
}

/* An owner is a PID namespace in the high word and a process id in the low. */
bool event_owner_is_dead(uint64_t owner)
{
    return owner >> 32 == (uint32_t)shared_pid_namespace() &&
           process_state((pid_t)shared_claim_pid(owner)) == PEER_DEAD;
}

bool event_owner_claim(_Atomic uint64_t *owner)
{
    uint64_t seen = *owner;

    return (!seen || event_owner_is_dead(seen)) &&
           atomic_compare_exchange_strong(owner, &seen,
                                          shared_pid_namespace() << 32 | (uint32_t)getpid());
}
