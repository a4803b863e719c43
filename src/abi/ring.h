/* Event rings, as they lie in ring memory. All of it starts zeroed, and only the first
 * control_bytes of a ring need to.
 *
 * A warp sends its lanes' records as one batch: a header, then the records. It tries one of the
 * home shards, which spread the atomics, and then the common shard, which alone holds the declared
 * capacity. A shard is a circle of segments, and one more that takes the end of a batch that would
 * wrap. The host releases whole segments, and a shard's limit is a lap past what is released.
 *
 * At home a warp makes one atomic, which adds to claimed and reads the shard's own copy of
 * released. Within that limit, claimed was the batch's place. The one warp that crosses it closes
 * the shard to others until it has stored a fresh copy, with claimed set right.
 *
 * The common shard must never be closed while it has room. There a warp adds to claimed, takes that
 * back if it is past the limit, and else gets its place by adding to head.
 *
 * Then the warp writes the batch, fences, and adds its bytes to the counts of their segments.
 * Until it is submitted, a reserved record holds back 1 from the count of the segment that has the
 * byte before it and its header. A segment is whole when its count has caught up with the places
 * given out. */
#pragma once

#include "abi/launch.h"
#include "abi/map.h"
#include "base/util.h"

enum {
    RING_MAX_RECORD_BYTES = 16 << 10,
    RING_MAX_SHARDS = 257,
    RING_PERF_BYTES = 8 << 20,   /* the capacity of a MAP_PERF_EVENTS, which declares none */
    RING_PRINT_BYTES = 16 << 20, /* and of ROLE_PRINTS */
    RING_UNIT = 8,               /* what records are aligned to, and 32-bit positions count in */
    RING_LINE_BYTES = 128,
};

/* A batch's header is 64 bits: the number of records in the top byte, and below it the GPU's timer
 * from before the batch had a place. */
enum { RING_BATCH_HEADER_BYTES = 8, RING_TIME_BITS = 56 };
#define RING_TIME_MASK ((UINT64_C(1) << RING_TIME_BITS) - 1)

/* Precedes each record, unless all of a ring's have one size and none is ever discarded. */
struct ring_record_header {
    uint32_t size, discarded;
};

/* Each shard has a line that probes write, and one that the host writes. */
struct ring_writer_line {
    uint32_t released; /* at home only */
    uint32_t claimed;
    uint64_t head; /* in bytes; in the common shard only */
    uint8_t unused[RING_LINE_BYTES - 16];
};

struct ring_reader_line {
    uint64_t tail; /* in bytes */
    uint32_t released;
    uint8_t unused[RING_LINE_BYTES - 12];
};

/* What bpf_ringbuf_query can ask. */
enum ring_query { RING_WAITING, RING_CAPACITY, RING_CONSUMED, RING_PRODUCED };

/* Offsets count from the ring's start, where the writers' lines are. */
struct ring_shape {
    uint32_t record_bytes; /* of the largest record */
    uint32_t header_bytes; /* of each record: 0, or a struct ring_record_header */
    uint32_t batch_bytes;  /* of the largest batch */
    uint32_t capacity;     /* as declared, in bytes */

    uint32_t segment_bytes; /* a power of two that holds any batch */
    uint32_t home_count;    /* the common shard comes after them */
    uint32_t home_bytes;    /* a lap of one: a power of two */
    uint32_t common_bytes;

    uint32_t readers_offset;
    uint32_t counts_offset; /* 32 bits for each segment from data_offset on */
    uint32_t data_offset;   /* also the control_bytes */
    uint32_t bytes;
};

/* Checks the definition and gives the size, a multiple of RING_LINE_BYTES. Uses record_min and
 * record_max, unless the latter is 0, and deleted_from, which says that a probe discards. */
int ring_measure(const struct map *map, uint64_t *bytes, struct error *error);

/* Of a map that ring_measure accepts. */
struct ring_shape ring_shape_of(const struct map *map);

/* The largest record that a probe may send to the map. */
uint32_t ring_record_limit(const struct map *map);

static inline uint32_t ring_lap_bytes(const struct ring_shape *shape, uint32_t shard)
{
    return shard < shape->home_count ? shape->home_bytes : shape->common_bytes;
}

static inline uint32_t ring_shard_offset(const struct ring_shape *shape, uint32_t shard)
{
    return shape->data_offset + shard * (shape->home_bytes + shape->segment_bytes);
}

/* What a record takes up in a batch. */
static inline uint32_t ring_record_span(const struct ring_shape *shape, uint32_t size)
{
    return shape->header_bytes + round_up(size, RING_UNIT);
}

static inline uint64_t ring_answer(const struct ring_shape *shape, uint64_t query,
                                   uint64_t produced, uint64_t waiting)
{
    const uint64_t answers[] = {waiting, shape->capacity, produced - waiting, produced};

    return query < ARRAY_COUNT(answers) ? answers[query] : 0;
}

/* The helpers, for an interpreter that runs one thread at a time. rings is all ring memory, and a
 * record is the offset of its data in that. ring_reserve gives 0 if there is no room. */
uint32_t ring_reserve(const struct map *map, uint8_t *rings, uint32_t size, uint64_t time);
void ring_commit(const struct map *map, uint8_t *rings, uint32_t record, bool discard);
uint64_t ring_query(const struct map *map, const uint8_t *rings, uint64_t query);
