#include <stdlib.h>

#include "abi/format.h"
#include "driver/clock.h"
#include "trace/event_queue.h"

struct event_consumer {
    struct event_queue queue;
    bool prints;
    uint32_t first_lane; /* takes turns, so that a callback which stops early starves none */
    _Alignas(RING_UNIT) char text[FORMAT_TEXT_BYTES];
};

struct poll {
    struct event_consumer *consumer;
    event_callback *callback;
    void *context;
    uint64_t taken;
    bool stopped;
};

int event_consumer_open(uint8_t *queues, const struct map_set *maps, uint32_t map,
                        struct event_consumer **out, struct error *error)
{
    if (map >= maps->count)
        return error_set(error, EINVAL, "there is no map %u", map);
    if (map_kind_of(maps->maps[map].type) != KIND_RING)
        return error_set(error, EINVAL, "map '%s' is not an event ring", maps->maps[map].name);

    struct event_consumer *consumer = malloc(sizeof *consumer);
    if (!consumer)
        return error_no_memory(error);
    consumer->queue = event_queue_find(queues, maps, map);
    consumer->prints = maps->maps[map].role == ROLE_PRINTS;
    consumer->first_lane = 0;
    if (!event_owner_claim(&consumer->queue.header->consumer)) {
        uint32_t pid = consumer->queue.header->consumer;

        free(consumer);
        return error_set(error, EBUSY, "process %u already reads the events of '%s'", pid,
                         maps->maps[map].name);
    }
    *out = consumer;
    return 0;
}

void event_consumer_close(struct event_consumer *consumer)
{
    if (consumer)
        consumer->queue.header->consumer = 0;
    free(consumer);
}

static void offer(struct poll *poll, const struct ring_record *record)
{
    struct event_consumer *consumer = poll->consumer;
    struct event event = {record->data, .size = record->size};

    if (consumer->prints) {
        int length = format_render(record->data, record->size, consumer->text);

        if (length < 0) {
            consumer->queue.header->damaged++;
            return;
        }
        event = (struct event){consumer->text, length, consumer->text};
    }
    poll->stopped = !poll->callback(poll->context, &event);
    poll->taken += !poll->stopped;
}

/* The common case, without the checks for each record. Returns how many it has dealt with. */
static uint32_t offer_alike(struct poll *poll, struct ring_batch *batch)
{
    const struct ring_shape *shape = &poll->consumer->queue.shape;
    size_t span = ring_record_span(shape, shape->record_bytes);
    struct event event = {batch->next, .size = shape->record_bytes};
    event_callback *callback = poll->callback;
    void *context = poll->context;
    uint32_t taken = 0, count = batch->left;

    if (shape->header_bytes || count * span > (size_t)(batch->end - batch->next))
        return 0;
    for (; taken < count && callback(context, &event); taken++)
        event.data = (const uint8_t *)event.data + span;
    batch->next = event.data;
    batch->left -= taken;
    poll->taken += taken;
    poll->stopped = batch->left;
    return taken;
}

/* Returns the tail that follows from what was taken, or 0 if the batch is damaged. */
static uint64_t offer_batch(struct poll *poll, const uint8_t *bytes, uint64_t size, uint64_t tail)
{
    uint64_t position = tail >> EVENT_TAIL_SHIFT, done = tail - (position << EVENT_TAIL_SHIFT);
    const struct ring_shape *shape = &poll->consumer->queue.shape;
    struct ring_batch batch;
    struct ring_record record;

    if (ring_batch_open(&batch, bytes, min_u64(size, shape->batch_bytes)))
        return 0;

    uint32_t index = done ? 0 : offer_alike(poll, &batch);
    for (; batch.left && !poll->stopped; index += !poll->stopped) {
        if (ring_batch_next(&batch, shape, &record))
            return 0;
        if (index >= done && !record.discarded)
            offer(poll, &record);
    }
    if (poll->stopped)
        return position << EVENT_TAIL_SHIFT | index;
    return (position + (batch.next - bytes)) << EVENT_TAIL_SHIFT;
}

static void poll_circle(struct poll *poll, uint32_t lane, enum event_circle_kind kind,
                        uint64_t head)
{
    const struct event_queue *queue = &poll->consumer->queue;
    struct event_queue_header *header = queue->header;
    uint64_t tail = header->lanes[lane].tails[kind];

    /* A scribbled head may have more bits than a tail can. */
    head &= UINT64_MAX >> EVENT_TAIL_SHIFT;
    while (!poll->stopped && tail >> EVENT_TAIL_SHIFT != head) {
        uint64_t position = tail >> EVENT_TAIL_SHIFT, waiting = head - position;
        uint64_t before = poll->taken;

        tail =
            waiting > queue->lap_bytes[kind]
                ? 0
                : offer_batch(poll, event_queue_place(queue, lane, kind, position), waiting, tail);
        if (!tail && !poll->stopped) {
            header->damaged++;
            tail = head << EVENT_TAIL_SHIFT;
        }
        uint64_t received = atomic_load_explicit(&header->received, memory_order_relaxed);
        atomic_store_explicit(&header->received, received + (poll->taken - before),
                              memory_order_relaxed);
        atomic_store_explicit(&header->lanes[lane].tails[kind], tail, memory_order_release);
    }
}

static void poll_lanes(struct poll *poll)
{
    struct event_consumer *consumer = poll->consumer;
    struct event_queue_header *header = consumer->queue.header;
    uint32_t count = min_u64(header->lanes_used, consumer->queue.lane_count);

    for (uint32_t i = 0; i < count && !poll->stopped; i++) {
        uint32_t lane = (consumer->first_lane + i) % count;
        /* In this order, so that the flow's head covers all that is older than the spill. */
        uint64_t spill_head = header->lanes[lane].heads[CIRCLE_SPILL];

        poll_circle(poll, lane, CIRCLE_FLOW, header->lanes[lane].heads[CIRCLE_FLOW]);
        poll_circle(poll, lane, CIRCLE_SPILL, spill_head);
    }
    consumer->first_lane += poll->stopped;
}

uint64_t event_consumer_poll(struct event_consumer *consumer, event_callback *callback,
                             void *context, unsigned timeout_ms)
{
    enum { SHORT_NAPS = 10 };
    struct poll poll = {consumer, callback, .context = context};
    uint64_t deadline = clock_now_ns() + timeout_ms * NS_PER_MS;

    for (unsigned naps = 0;; naps++) {
        poll_lanes(&poll);
        if (poll.taken || poll.stopped || clock_now_ns() >= deadline)
            return poll.taken;
        if (naps < SHORT_NAPS)
            clock_nap();
        else
            nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
    }
}
