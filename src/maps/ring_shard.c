#include "maps/ring_shard.h"

enum { HOME_WINDOWS_BYTES = 8 << 20, COMMON_WINDOW_BYTES = 4 << 20 };

struct ring_shard ring_shard_make(const struct ring_shape *shape, uint32_t index)
{
    uint32_t lap_bytes = ring_lap_bytes(shape, index);
    uint32_t wanted = index < shape->home_count
                          ? round_up(HOME_WINDOWS_BYTES / shape->home_count, RING_LINE_BYTES)
                          : COMMON_WINDOW_BYTES;

    return (struct ring_shard){
        .offset = ring_shard_offset(shape, index),
        .lap_bytes = lap_bytes,
        .is_home = index < shape->home_count,
        .window_bytes = max_u64(min_u64(wanted, lap_bytes), 2 * (uint64_t)shape->batch_bytes),
    };
}

/* The bytes committed to the segment that begins at a position, in that lap. */
static uint32_t committed_at(const struct ring_shard *shard, const struct ring_shape *shape,
                             const uint32_t *counts, uint64_t start)
{
    uint32_t segment = start % shard->lap_bytes / shape->segment_bytes;
    uint32_t earlier_laps = start / shard->lap_bytes * shape->segment_bytes;

    counts += (shard->offset - shape->data_offset) / shape->segment_bytes;
    uint32_t wrapped = segment ? 0 : counts[shard->lap_bytes / shape->segment_bytes];
    return counts[segment] + wrapped - earlier_laps;
}

uint64_t ring_shard_head(const struct ring_shard *shard, const struct ring_writer_line *line)
{
    uint32_t limit = line->released + shard->lap_bytes / RING_UNIT;
    uint32_t claimed = limit - line->claimed > INT32_MAX ? limit : line->claimed;

    if (!shard->is_home)
        return line->head;
    return shard->tail + (uint64_t)(uint32_t)(claimed - shard->tail / RING_UNIT) * RING_UNIT;
}

int ring_shard_observe(struct ring_shard *shard, const struct ring_shape *shape,
                       const uint32_t *counts, uint64_t head)
{
    if (head < shard->whole || head - shard->tail > shard->lap_bytes || head % RING_UNIT)
        return -EILSEQ;
    shard->head = head;
    while (shard->whole < head) {
        uint64_t start = shard->whole - shard->whole % shape->segment_bytes;
        uint64_t end = min_u64(head, start + shape->segment_bytes);

        if (committed_at(shard, shape, counts, start) != end - start)
            break;
        shard->whole = end;
    }
    return 0;
}

static uint32_t left_in_window(const struct ring_shard *shard)
{
    return shard->window_end - shard->tail;
}

/* The next lap lies behind the end of the batch that runs over. */
static uint8_t *in_window(const struct ring_shard *shard, const struct ring_shape *shape,
                          uint64_t position)
{
    return shard->window + (position - shard->window_start) +
           (position >= shard->window_wrap ? shape->batch_bytes : 0);
}

void ring_shard_fetch(struct ring_shard *shard, const struct ring_shape *shape,
                      struct ring_port *port)
{
    uint32_t place = shard->tail % shard->lap_bytes, left = left_in_window(shard);
    uint32_t size = min_u64(shard->whole - shard->tail, shard->window_bytes);
    uint32_t in_lap = shard->lap_bytes - place;

    if (size <= left || left >= shard->window_bytes / 2)
        return;
    shard->window_start = shard->tail;
    shard->window_wrap = shard->tail + in_lap;
    shard->window_end = shard->tail + size;
    ring_port_read(port, shard->window, shard->offset + place,
                   min_u64(size, (uint64_t)in_lap + shape->batch_bytes));
    if (size > in_lap)
        ring_port_read(port, in_window(shard, shape, shard->window_wrap), shard->offset,
                       size - in_lap);
}

/* A window is fresh from the GPU, and hundreds are read in turn, which no CPU foresees. */
static void prefetch(const uint8_t *bytes, uint32_t size)
{
    enum { CACHE_LINE = 64, MOST = 2048 };

    for (uint32_t at = 0; at < min_u64(size, MOST); at += CACHE_LINE)
        __builtin_prefetch(bytes + at);
}

static int measure_front(const struct ring_shard *shard, const struct ring_shape *shape,
                         struct ring_front *out)
{
    struct ring_batch batch;
    struct ring_record record;
    uint32_t left = left_in_window(shard);

    if (!left)
        return -ENODATA;
    *out = (struct ring_front){.batch = in_window(shard, shape, shard->tail)};
    int status = ring_batch_open(&batch, out->batch, left);
    if (status)
        return status;
    out->time = batch.time;
    if (!shape->header_bytes) {
        out->events = batch.left;
        out->size =
            RING_BATCH_HEADER_BYTES + batch.left * ring_record_span(shape, shape->record_bytes);
        return out->size <= left ? 0 : -ENODATA;
    }
    while (batch.left && !(status = ring_batch_next(&batch, shape, &record)))
        out->events += !record.discarded;
    out->size = batch.next - out->batch;
    return status;
}

int ring_shard_front(const struct ring_shard *shard, const struct ring_shape *shape,
                     struct ring_front *out)
{
    int status = measure_front(shard, shape, out);

    /* This batch, and a next one like it, whose headers will be read before it is copied. */
    if (!status)
        prefetch(out->batch, min_u64(2 * (uint64_t)out->size, left_in_window(shard)));
    return status;
}
