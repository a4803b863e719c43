#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "driver/clock.h"
#include "trace/event_queue.h"

/* Asking whether the lanes' owners live is slow. */
#define CLAIM_PAUSE_NS (100 * NS_PER_MS)

struct event_producer {
    struct event_queue queue;
    pthread_mutex_t lock; /* held only over a copy */
    struct event_lane *lane;
    uint64_t next_claim_ns;
    uint64_t heads[CIRCLE_KINDS];
    uint64_t tails[CIRCLE_KINDS]; /* as last seen */
};

struct event_producer *event_producer_open(uint8_t *queues, const struct map_set *maps,
                                           uint32_t map)
{
    struct event_producer *producer = malloc(sizeof *producer);

    if (producer)
        *producer = (struct event_producer){.queue = event_queue_find(queues, maps, map),
                                            .lock = PTHREAD_MUTEX_INITIALIZER};
    return producer;
}

void event_producer_close(struct event_producer *producer)
{
    if (producer && producer->lane)
        producer->lane->owner = 0;
    free(producer);
}

static uint64_t look_at_waiting(struct event_producer *producer, enum event_circle_kind kind)
{
    producer->tails[kind] = producer->lane->tails[kind] >> EVENT_TAIL_SHIFT;
    return producer->heads[kind] - producer->tails[kind];
}

static bool claim(struct event_producer *producer, uint32_t index, bool only_empty)
{
    struct event_queue_header *header = producer->queue.header;
    struct event_lane *lane = &header->lanes[index];

    for (unsigned kind = 0; only_empty && kind < CIRCLE_KINDS; kind++)
        if (lane->heads[kind] != lane->tails[kind] >> EVENT_TAIL_SHIFT)
            return false;
    if (!event_owner_claim(&lane->owner))
        return false;
    producer->lane = lane;
    for (unsigned kind = 0; kind < CIRCLE_KINDS; kind++) {
        producer->heads[kind] = lane->heads[kind];
        look_at_waiting(producer, kind);
    }
    for (uint32_t used = header->lanes_used;
         used <= index && !atomic_compare_exchange_strong(&header->lanes_used, &used, index + 1);)
        ;
    return true;
}

/* One that still holds another producer's events has less room, so it is the second choice. */
static bool has_lane(struct event_producer *producer)
{
    if (producer->lane || clock_now_ns() < producer->next_claim_ns)
        return producer->lane;
    for (unsigned pass = 0; pass < 2; pass++)
        for (uint32_t i = 0; i < producer->queue.lane_count; i++)
            if (claim(producer, i, pass == 0))
                return true;
    producer->next_claim_ns = clock_now_ns() + CLAIM_PAUSE_NS;
    return false;
}

static bool leaves_free(struct event_producer *producer, enum event_circle_kind kind,
                        uint64_t bytes)
{
    uint64_t most = producer->queue.lap_bytes[kind] - bytes;

    return producer->heads[kind] - producer->tails[kind] <= most ||
           look_at_waiting(producer, kind) <= most;
}

/* Where a batch can go, or NULL. */
static uint8_t *find_room(struct event_producer *producer, uint32_t size, bool may_spill,
                          enum event_circle_kind *kind)
{
    const struct event_queue *queue = &producer->queue;

    if (size > queue->shape.batch_bytes || !has_lane(producer))
        return NULL;
    if (leaves_free(producer, CIRCLE_SPILL, queue->lap_bytes[CIRCLE_SPILL]) &&
        leaves_free(producer, CIRCLE_FLOW, size))
        *kind = CIRCLE_FLOW;
    else if (may_spill && leaves_free(producer, CIRCLE_SPILL, size))
        *kind = CIRCLE_SPILL;
    else
        return NULL;
    return event_queue_place(queue, producer->lane - queue->header->lanes, *kind,
                             producer->heads[*kind]);
}

static void publish(struct event_producer *producer, enum event_circle_kind kind, uint32_t size)
{
    producer->heads[kind] += size;
    atomic_store_explicit(&producer->lane->heads[kind], producer->heads[kind],
                          memory_order_release);
}

bool event_producer_forward(struct event_producer *producer, const uint8_t *batch, uint32_t size,
                            bool cannot_stay)
{
    enum event_circle_kind kind;
    uint8_t *room = find_room(producer, size, cannot_stay, &kind);

    if (room) {
        memcpy(room, batch, size);
        publish(producer, kind, size);
    }
    return room;
}

int event_producer_send(struct event_producer *producer, const void *data, uint32_t size)
{
    const struct ring_shape *shape = &producer->queue.shape;
    bool allowed = shape->header_bytes ? size <= shape->record_bytes : size == shape->record_bytes;
    uint32_t bytes = RING_BATCH_HEADER_BYTES + ring_record_span(shape, size);
    enum event_circle_kind kind;

    pthread_mutex_lock(&producer->lock);
    uint8_t *room = allowed ? find_room(producer, bytes, true, &kind) : NULL;
    if (room) {
        uint8_t *to = ring_batch_start_single(shape, room, 0, size);

        if (size)
            memcpy(to, data, size);
        publish(producer, kind, bytes);
    }
    pthread_mutex_unlock(&producer->lock);
    if (!room)
        event_producer_drop(producer, 1);
    return room ? 0 : -ENOSPC;
}

void event_producer_drop(struct event_producer *producer, uint64_t events)
{
    producer->queue.header->dropped += events;
}

bool event_producer_is_abandoned(const struct event_producer *producer)
{
    return event_owner_is_dead(producer->queue.header->consumer);
}

uint64_t event_producer_query(struct event_producer *producer, uint64_t query)
{
    uint64_t produced = 0, waiting = 0;

    pthread_mutex_lock(&producer->lock);
    for (unsigned kind = 0; producer->lane && kind < CIRCLE_KINDS; kind++) {
        produced += producer->heads[kind];
        waiting += look_at_waiting(producer, kind);
    }
    pthread_mutex_unlock(&producer->lock);
    return ring_answer(&producer->queue.shape, query, produced, waiting);
}
