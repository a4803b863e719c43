/* The ring helpers for one thread at a time. It sends to the common shard alone. */
#include "abi/ring_batch.h"

/* Ring memory is aligned like any allocation, and so are these. */
static struct ring_writer_line *writer_of(const uint8_t *ring, uint32_t shard)
{
    return (struct ring_writer_line *)ring + shard;
}

static const struct ring_reader_line *reader_of(const struct ring_shape *shape, const uint8_t *ring,
                                                uint32_t shard)
{
    return (const struct ring_reader_line *)(ring + shape->readers_offset) + shard;
}

static uint32_t *count_at(const struct ring_shape *shape, uint8_t *ring, uint32_t offset)
{
    return (uint32_t *)(ring + shape->counts_offset) +
           (offset - shape->data_offset) / shape->segment_bytes;
}

uint32_t ring_reserve(const struct map *map, uint8_t *rings, uint32_t size, uint64_t time)
{
    struct ring_shape shape = ring_shape_of(map);
    uint8_t *ring = rings + map->layout.ring_offset;
    struct ring_writer_line *writer = writer_of(ring, shape.home_count);
    uint32_t bytes = RING_BATCH_HEADER_BYTES + ring_record_span(&shape, size);
    uint32_t claimed = writer->claimed + bytes / RING_UNIT;

    if (size > shape.record_bytes || claimed - reader_of(&shape, ring, shape.home_count)->released >
                                         shape.common_bytes / RING_UNIT)
        return 0;

    uint32_t place = writer->head % shape.common_bytes;
    uint32_t batch = ring_shard_offset(&shape, shape.home_count) + place;
    uint32_t first = min_u64(bytes, shape.segment_bytes - place % shape.segment_bytes);
    uint32_t record = ring_batch_start_single(&shape, ring + batch, time, size) - ring;

    writer->claimed = claimed;
    writer->head += bytes;
    count_at(&shape, ring, batch)[0] += first;
    count_at(&shape, ring, batch)[1] += bytes - first;
    --*count_at(&shape, ring, record - shape.header_bytes - 1);
    return map->layout.ring_offset + record;
}

void ring_commit(const struct map *map, uint8_t *rings, uint32_t record, bool discard)
{
    struct ring_shape shape = ring_shape_of(map);

    if (shape.header_bytes)
        ((struct ring_record_header *)(rings + record))[-1].discarded = discard;
    ++*count_at(&shape, rings + map->layout.ring_offset,
                record - map->layout.ring_offset - shape.header_bytes - 1);
}

uint64_t ring_query(const struct map *map, const uint8_t *rings, uint64_t query)
{
    struct ring_shape shape = ring_shape_of(map);
    const uint8_t *ring = rings + map->layout.ring_offset;
    uint64_t produced = 0, waiting = 0;

    for (uint32_t shard = 0; shard <= shape.home_count; shard++) {
        uint64_t tail = reader_of(&shape, ring, shard)->tail;
        uint32_t units = writer_of(ring, shard)->claimed - tail / RING_UNIT;

        waiting += (uint64_t)units * RING_UNIT;
        produced += tail + (uint64_t)units * RING_UNIT;
    }
    return ring_answer(&shape, query, produced, waiting);
}
