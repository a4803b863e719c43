/* How large a ring's parts are. */
#include "abi/format.h"
#include "abi/ring.h"

enum {
    MIN_SEGMENT_BYTES = 1 << 10,
    MAX_COMMON_SEGMENTS = 1 << 12, /* the host reads every count in every round */
    MIN_HOME_SEGMENTS = 4,
    MIN_HOME_BYTES = 64 << 10,
    MAX_HOMES = RING_MAX_SHARDS - 1,
    LINUX_HEADER_BYTES = 8,
};

/* What is left of the 32-bit offsets is for other rings. */
#define RING_BYTES_LIMIT (UINT64_C(15) << 28)
#define COMMON_BYTES_LIMIT (UINT64_C(7) << 29)

static uint64_t power_of_two_from(uint64_t value)
{
    uint64_t power = 1;

    while (power < value)
        power *= 2;
    return power;
}

static uint32_t declared_bytes(const struct map *map)
{
    return map->type == MAP_PERF_EVENTS ? RING_PERF_BYTES : map->max_entries;
}

uint32_t ring_record_limit(const struct map *map)
{
    if (map->role == ROLE_PRINTS)
        return FORMAT_RECORD_BYTES;
    return min_u64(map->type == MAP_GPU_RING ? map->value_size : declared_bytes(map),
                   RING_MAX_RECORD_BYTES);
}

static bool sizes_are_known(const struct map *map)
{
    return map->record_max && map->role != ROLE_PRINTS;
}

static void shape_records(const struct map *map, struct ring_shape *shape)
{
    bool known = sizes_are_known(map);
    bool alike = known && map->record_min == map->record_max && !map->deleted_from;

    shape->record_bytes =
        known ? min_u64(map->record_max, RING_MAX_RECORD_BYTES) : ring_record_limit(map);
    shape->header_bytes = alike ? 0 : sizeof(struct ring_record_header);
    shape->batch_bytes =
        RING_BATCH_HEADER_BYTES + WARP_LANES * ring_record_span(shape, shape->record_bytes);
}

/* The records that must fit, and the size at which they need the most room. */
static uint64_t count_records(const struct map *map, const struct ring_shape *shape, uint32_t *size)
{
    if (map->type == MAP_GPU_RING) {
        *size = shape->record_bytes;
        return min_u64((uint64_t)map->max_entries * map->thread_count, UINT32_MAX);
    }
    *size = sizes_are_known(map) ? min_u64(map->record_min, shape->record_bytes) : RING_UNIT;

    uint64_t span = LINUX_HEADER_BYTES + round_up(*size, RING_UNIT);
    return round_up(declared_bytes(map), span) / span;
}

/* They are there for speed, so they take only what the offsets leave. */
static void shape_homes(struct ring_shape *shape, uint64_t wanted)
{
    uint64_t left = RING_BYTES_LIMIT - shape->common_bytes - shape->segment_bytes;
    uint64_t least = max_u64(MIN_HOME_BYTES, MIN_HOME_SEGMENTS * (uint64_t)shape->segment_bytes);

    wanted = min_u64(wanted, left);
    shape->home_bytes = max_u64(power_of_two_from(round_up(wanted, MAX_HOMES) / MAX_HOMES), least);
    if (wanted >= shape->home_bytes)
        shape->home_count = min_u64(round_up(wanted, shape->home_bytes) / shape->home_bytes,
                                    left / (shape->home_bytes + shape->segment_bytes));
}

static void place_parts(struct ring_shape *shape)
{
    uint32_t lines_bytes = (shape->home_count + 1) * RING_LINE_BYTES;
    uint32_t data_bytes =
        ring_shard_offset(shape, shape->home_count) + shape->common_bytes + shape->segment_bytes;

    shape->readers_offset = lines_bytes;
    shape->counts_offset = 2 * lines_bytes;
    shape->data_offset =
        round_up(shape->counts_offset + data_bytes / shape->segment_bytes * sizeof(uint32_t),
                 RING_LINE_BYTES);
    shape->bytes = shape->data_offset + data_bytes;
}

static int make_shape(const struct map *map, struct ring_shape *shape, struct error *error)
{
    uint32_t size;

    *shape = (struct ring_shape){0};
    shape_records(map, shape);

    uint64_t records = count_records(map, shape, &size), span = ring_record_span(shape, size);
    /* At worst each record is a batch. The one that is refused may be a whole warp's. */
    uint64_t needed = records * (RING_BATCH_HEADER_BYTES + span) + shape->batch_bytes;

    if (!records || !shape->record_bytes)
        return error_set(error, EINVAL, "ring '%s' is empty", map->name);
    if (needed > COMMON_BYTES_LIMIT)
        return error_set(
            error, E2BIG,
            "ring '%s' needs %llu MiB for %llu records of %u bytes; the limit is %d MiB", map->name,
            (unsigned long long)(needed >> 20), (unsigned long long)records, size,
            (int)(COMMON_BYTES_LIMIT >> 20));
    shape->capacity = map->type == MAP_GPU_RING ? records * size : declared_bytes(map);
    shape->segment_bytes = power_of_two_from(
        max_u64(max_u64(shape->batch_bytes, MIN_SEGMENT_BYTES), needed / MAX_COMMON_SEGMENTS));
    /* Up to a segment is read but not yet released. */
    shape->common_bytes = round_up(needed, shape->segment_bytes) + shape->segment_bytes;

    uint64_t by_whole_warps = records * span + records / WARP_LANES * RING_BATCH_HEADER_BYTES;
    /* An eighth more, for the same reason and for uneven filling. */
    shape_homes(shape, max_u64(by_whole_warps, shape->capacity) / 8 * 9);
    place_parts(shape);
    return 0;
}

int ring_measure(const struct map *map, uint64_t *bytes, struct error *error)
{
    struct ring_shape shape;
    int status = make_shape(map, &shape, error);

    *bytes = shape.bytes;
    return status;
}

struct ring_shape ring_shape_of(const struct map *map)
{
    struct ring_shape shape;

    make_shape(map, &shape, NULL);
    return shape;
}
