/* Shards are merged by the times of their first batches, and only while every shard that holds
 * anything shows its first batch. That keeps a thread's order: its earlier batch, and all before
 * that in the shard, read the timer before they had a place, and so before the later one did. */
#include "maps/ring_drain.h"

#include <stdlib.h>
#include <string.h>

#include "maps/ring_shard.h"

struct ring_drain {
    const struct map *map;
    struct ring_shape shape;
    struct ring_port port; /* its staging holds the ring's control bytes, then the windows */
    bool copying;          /* some copy has not been seen to end */
    uint32_t shard_count;
    struct ring_shard shards[RING_MAX_SHARDS];
    struct ring_front fronts[RING_MAX_SHARDS];
    uint32_t offered; /* the shard whose batch a taker has */
};

static int open_drain(const struct map *map, struct ring_port port, struct ring_drain **out,
                      struct error *error)
{
    struct ring_drain *drain = calloc(1, sizeof *drain);

    if (!drain)
        return error_no_memory(error);
    drain->map = map;
    drain->shape = ring_shape_of(map);
    drain->shard_count = drain->shape.home_count + 1;

    size_t bytes = drain->shape.data_offset;
    for (uint32_t i = 0; i < drain->shard_count; i++) {
        drain->shards[i] = ring_shard_make(&drain->shape, i);
        bytes += drain->shards[i].window_bytes + drain->shape.batch_bytes;
    }
    int status = ring_port_allocate(&port, bytes, error);
    if (status) {
        free(drain);
        return status;
    }
    memset(port.staging, 0, drain->shape.data_offset);
    for (uint32_t i = drain->shard_count; i--;) {
        bytes -= drain->shards[i].window_bytes + drain->shape.batch_bytes;
        drain->shards[i].window = port.staging + bytes;
    }
    drain->port = port;
    *out = drain;
    return 0;
}

int ring_drain_open_memory(const struct map *map, uint8_t *rings, struct ring_drain **out,
                           struct error *error)
{
    return open_drain(map, (struct ring_port){.memory = rings + map->layout.ring_offset}, out,
                      error);
}

int ring_drain_open_device(const struct map *map, const struct driver *driver, cu_address rings,
                           cu_stream stream, struct ring_drain **out, struct error *error)
{
    struct ring_port port = {
        .driver = driver, .address = rings + map->layout.ring_offset, .stream = stream};

    return open_drain(map, port, out, error);
}

void ring_drain_close(struct ring_drain *drain, bool context_lives)
{
    if (drain)
        ring_port_free(&drain->port, context_lives);
    free(drain);
}

uint64_t ring_drain_backlog(const struct ring_drain *drain)
{
    uint64_t bytes = 0;

    for (uint32_t i = 0; i < drain->shard_count; i++)
        bytes += drain->shards[i].head - drain->shards[i].tail;
    return bytes;
}

static int finish_copies(struct ring_drain *drain, struct error *error)
{
    int status = ring_port_wait(&drain->port, error);

    drain->copying = status;
    return status;
}

static int report_damage(const struct ring_drain *drain, struct error *error)
{
    return error_set(error, EILSEQ, "something wrote over the ring '%s'", drain->map->name);
}

static int read_heads(struct ring_drain *drain, struct error *error)
{
    ring_port_read(&drain->port, drain->port.staging, 0, drain->shape.readers_offset);
    return finish_copies(drain, error);
}

static uint64_t head_of(const struct ring_drain *drain, uint32_t shard)
{
    return ring_shard_head(&drain->shards[shard],
                           (const struct ring_writer_line *)drain->port.staging + shard);
}

static bool heads_have_moved(const struct ring_drain *drain)
{
    for (uint32_t i = 0; i < drain->shard_count; i++)
        if (head_of(drain, i) != drain->shards[i].head)
            return true;
    return false;
}

/* The counts come first, so that a count which has caught up with a head covers all before it. */
static int fetch(struct ring_drain *drain, struct error *error)
{
    const struct ring_shape *shape = &drain->shape;
    uint32_t *counts = (uint32_t *)(drain->port.staging + shape->counts_offset);

    ring_port_read(&drain->port, counts, shape->counts_offset,
                   shape->data_offset - shape->counts_offset);
    int status = read_heads(drain, error);
    if (status)
        return status;
    for (uint32_t i = 0; i < drain->shard_count; i++)
        if (ring_shard_observe(&drain->shards[i], shape, counts, head_of(drain, i)))
            return report_damage(drain, error);
    for (uint32_t i = 0; i < drain->shard_count; i++)
        ring_shard_fetch(&drain->shards[i], shape, &drain->port);
    return finish_copies(drain, error);
}

static bool is_older(const struct ring_drain *drain, uint32_t shard, uint32_t other)
{
    uint64_t later = drain->fronts[shard].time - drain->fronts[other].time;

    /* An interpreter's timer stands still, and there a warp's home fills before the common shard.
     */
    return later ? later >> (RING_TIME_BITS - 1) & 1 : shard < other;
}

/* Restores a heap of shards, with the oldest front on top, whose entry at index has got newer. */
static void sink(const struct ring_drain *drain, uint32_t *heap, uint32_t count, uint32_t index)
{
    uint32_t shard = heap[index];

    for (uint32_t child; (child = 2 * index + 1) < count; index = child) {
        child += child + 1 < count && is_older(drain, heap[child + 1], heap[child]);
        if (!is_older(drain, heap[child], shard))
            break;
        heap[index] = heap[child];
    }
    heap[index] = shard;
}

static int merge(struct ring_drain *drain, ring_batch_taker *take, void *context, int *taken)
{
    uint32_t heap[RING_MAX_SHARDS], count = 0;
    int status = 0;

    for (uint32_t i = 0; !status && i < drain->shard_count; i++)
        if (drain->shards[i].tail != drain->shards[i].head) {
            status = ring_shard_front(&drain->shards[i], &drain->shape, &drain->fronts[i]);
            heap[count++] = i;
        }
    for (uint32_t i = count / 2; !status && i--;)
        sink(drain, heap, count, i);
    while (!status && count) {
        struct ring_shard *shard = &drain->shards[heap[0]];
        struct ring_front *front = &drain->fronts[heap[0]];

        drain->offered = heap[0];
        if (!take(context, front->batch, front->size, front->events))
            break;
        ++*taken;
        shard->tail += front->size;
        if (shard->tail == shard->head)
            heap[0] = heap[--count];
        else
            status = ring_shard_front(shard, &drain->shape, front);
        sink(drain, heap, count, 0);
    }
    return status;
}

/* Only whole segments, so that a count never mixes two laps. */
static void release(struct ring_drain *drain)
{
    const struct ring_shape *shape = &drain->shape;
    struct ring_reader_line *lines =
        (struct ring_reader_line *)(drain->port.staging + shape->readers_offset);

    for (uint32_t i = 0; i < drain->shard_count; i++) {
        uint64_t tail = drain->shards[i].tail;

        lines[i].released = (tail - tail % shape->segment_bytes) / RING_UNIT;
        lines[i].tail = tail;
    }
    ring_port_write(&drain->port, shape->readers_offset, lines, drain->shard_count * sizeof *lines);
    /* A failure shows in the next round, so that what was taken is still reported. */
    finish_copies(drain, NULL);
}

int ring_drain_batches(struct ring_drain *drain, ring_batch_taker *take, void *context,
                       struct error *error)
{
    int status = drain->copying ? finish_copies(drain, error) : 0, taken = 0;

    /* An idle ring costs one copy. */
    if (!status && !ring_drain_backlog(drain)) {
        status = read_heads(drain, error);
        if (!status && !heads_have_moved(drain))
            return 0;
    }
    if (!status)
        status = fetch(drain, error);
    if (status)
        return status;
    status = merge(drain, take, context, &taken);
    if (taken)
        release(drain);
    return !taken && status == -EILSEQ ? report_damage(drain, error) : taken;
}

struct record_taking {
    struct ring_drain *drain;
    ring_record_taker *take;
    void *context;
    int64_t taken;
    bool refused;
};

static bool take_records(void *context, const uint8_t *bytes, uint32_t size, uint32_t events)
{
    struct record_taking *taking = context;
    struct ring_drain *drain = taking->drain;
    uint32_t *done = &drain->shards[drain->offered].records_taken, seen = 0;
    struct ring_batch batch = {0};
    struct ring_record record;

    ring_batch_open(&batch, bytes, size);
    while (seen < events && !ring_batch_next(&batch, &drain->shape, &record)) {
        if (record.discarded || seen++ < *done)
            continue;
        taking->refused = !taking->take(taking->context, record.data, record.size);
        if (taking->refused)
            return false;
        taking->taken++;
        ++*done;
    }
    *done = 0;
    return true;
}

static bool has_reached(const struct ring_drain *drain, const uint64_t *goals)
{
    for (uint32_t i = 0; i < drain->shard_count; i++)
        if (drain->shards[i].tail < goals[i])
            return false;
    return true;
}

int64_t ring_drain_records(struct ring_drain *drain, ring_record_taker *take, void *context,
                           struct error *error)
{
    struct record_taking taking = {drain, take, .context = context};
    uint64_t goals[RING_MAX_SHARDS] = {0};
    int batches = ring_drain_batches(drain, take_records, &taking, error);

    for (uint32_t i = 0; i < drain->shard_count; i++)
        goals[i] = drain->shards[i].whole;
    while (batches > 0 && !taking.refused && !has_reached(drain, goals))
        batches = ring_drain_batches(drain, take_records, &taking, error);
    return batches < 0 ? batches : taking.taken;
}
