#include "abi/map.h"

#include <string.h>

#include "abi/hash.h"
#include "abi/ring.h"
#include "base/util.h"

/* A cache line of the GPU, so that no two maps or copies share one. */
enum { MAP_ALIGNMENT = 128 };
/* Atomics on neighbouring lines still hold each other up. */
enum { MIN_COPY_STRIDE = 2 * MAP_ALIGNMENT };

static bool can_lose(const struct map *map)
{
    return map_kind_of(map->type) != KIND_ARRAY;
}

void map_set_add_own(struct map_set *set, bool prints)
{
    static const uint8_t counters[sizeof(struct map_losses) / 4] = {CELL_ADD64, CELL_ADD64,
                                                                    CELL_ADD64, CELL_ADD64};
    bool loses = false;

    if (prints)
        set->maps[set->count++] = (struct map){.name = "bpf_printk",
                                               .type = MAP_RINGBUF,
                                               .max_entries = RING_PRINT_BYTES,
                                               .role = ROLE_PRINTS};
    for (uint32_t i = 0; i < set->count; i++)
        loses |= can_lose(&set->maps[i]);
    if (!loses)
        return;
    set->maps[set->count] = (struct map){.name = "losses",
                                         .type = MAP_HOST_ARRAY,
                                         .key_size = sizeof(uint32_t),
                                         .value_size = sizeof(struct map_losses),
                                         .max_entries = set->count,
                                         .role = ROLE_LOSSES,
                                         .cells = counters};
    set->count++;
}

struct map_sizes {
    uint64_t value_count, index_bytes, ring_bytes;
};

static int measure_array(const struct map *map, struct map_sizes *sizes, struct error *error)
{
    bool per_thread = map_kind_of(map->type) == KIND_THREAD_ARRAY;

    sizes->value_count = (uint64_t)map->max_entries * (per_thread ? map->thread_count : 1);
    if (!sizes->value_count || !map->value_size)
        return error_set(error, EINVAL, "map '%s' is empty", map->name);
    return 0;
}

static int measure_hash(const struct map *map, struct map_sizes *sizes, struct error *error)
{
    uint32_t value_count = 0, index_bytes = 0;
    int status = hash_measure(map, &value_count, &index_bytes, error);

    *sizes = (struct map_sizes){.value_count = value_count, .index_bytes = index_bytes};
    return status;
}

static int measure(const struct map *map, struct map_sizes *sizes, struct error *error)
{
    switch (map_kind_of(map->type)) {
    case KIND_ARRAY:
    case KIND_THREAD_ARRAY:
        return measure_array(map, sizes, error);
    case KIND_HASH:
        return measure_hash(map, sizes, error);
    case KIND_RING:
        return ring_measure(map, &sizes->ring_bytes, error);
    default:
        return error_set(error, ENOTSUP, "map '%s' has type %u, which is not supported", map->name,
                         map->type);
    }
}

static int place_ring(struct map_set *set, struct map *map, uint64_t bytes, struct error *error)
{
    if (!range_fits(set->ring_bytes, bytes, MAP_RINGS_LIMIT))
        return error_set(error, E2BIG, "ring '%s' takes the rings past the limit of %u MiB",
                         map->name, MAP_RINGS_LIMIT >> 20);
    map->layout = (struct map_layout){.ring_offset = set->ring_bytes,
                                      .ring_bytes = round_up(bytes, MAP_ALIGNMENT)};
    set->ring_bytes += map->layout.ring_bytes;
    return 0;
}

static int refuse_size(const struct map *map, struct error *error)
{
    return error_set(error, E2BIG, "map '%s' takes the maps past the limit of %d MiB", map->name,
                     MAP_MEMORY_LIMIT >> 20);
}

static int place_values(struct map_set *set, struct map *map, const struct map_sizes *sizes,
                        struct error *error)
{
    /* The Linux array's own pages are mapped over these. */
    uint32_t alignment = map->type == MAP_GPU_KERNEL_ARRAY ? MAP_PAGE_BYTES : MAP_ALIGNMENT;
    uint64_t offset = round_up(set->primary_bytes, alignment);
    uint64_t bytes = min_u64(sizes->value_count, UINT32_MAX) * map->value_size;

    if (!range_fits(offset, bytes, MAP_MEMORY_LIMIT) ||
        !range_fits(round_up(offset + bytes, alignment), sizes->index_bytes, MAP_MEMORY_LIMIT))
        return refuse_size(map, error);
    map->layout = (struct map_layout){
        .offset = offset,
        .copies = map->wants_copies || map->role == ROLE_LOSSES ? MAP_MAX_COPIES : 0,
        .copy_stride = max_u64(round_up(bytes, MAP_ALIGNMENT), MIN_COPY_STRIDE),
        .value_count = sizes->value_count,
        .index_bytes = round_up(sizes->index_bytes, MAP_ALIGNMENT),
    };
    offset = round_up(offset + bytes, alignment);
    map->layout.index_offset = sizes->index_bytes ? offset : 0;
    set->primary_bytes = offset + map->layout.index_bytes;
    return 0;
}

static int place_maps(struct map_set *set, bool in_host_memory, struct error *error)
{
    int status = 0;

    for (struct map *map = set->maps; !status && map < set->maps + set->count; map++) {
        struct map_sizes sizes = {0};

        if (map_is_in_host_memory(map) != in_host_memory || map->type == MAP_SCRATCH)
            continue;
        status = measure(map, &sizes, error);
        if (!status)
            status = map_kind_of(map->type) == KIND_RING
                         ? place_ring(set, map, sizes.ring_bytes, error)
                         : place_values(set, map, &sizes, error);
    }
    return status;
}

/* Their offsets count from total_bytes until that is known. */
static int place_scratch(struct map_set *set, struct error *error)
{
    for (uint64_t rest = map_set_of_type(set, MAP_SCRATCH); rest; rest &= rest - 1) {
        struct map *map = &set->maps[__builtin_ctzll(rest)];
        uint64_t bytes = round_up((uint64_t)map->value_size * map->max_entries, MAP_ALIGNMENT);

        if (!range_fits(set->ring_bytes, bytes, MAP_MEMORY_LIMIT))
            return refuse_size(map, error);
        map->layout =
            (struct map_layout){.offset = set->ring_bytes, .value_count = map->max_entries};
        set->ring_bytes += bytes;
    }
    return 0;
}

/* Back ends reach maps by signed offsets. */
static int settle_scratch(struct map_set *set, struct error *error)
{
    for (uint64_t rest = map_set_of_type(set, MAP_SCRATCH); rest; rest &= rest - 1) {
        struct map *map = &set->maps[__builtin_ctzll(rest)];

        map->layout.offset += set->total_bytes;
        if (!range_fits(map->layout.offset, (uint64_t)map->value_size * map->max_entries,
                        MAP_MEMORY_LIMIT))
            return refuse_size(map, error);
    }
    return 0;
}

static uint64_t copies_bytes(const struct map_layout *layout)
{
    return (uint64_t)layout->copies * layout->copy_stride;
}

/* Takes from the map that uses most, so a small hot counter keeps all its copies. */
static void halve_copies_until_they_fit(struct map_set *set)
{
    for (;;) {
        struct map *largest = NULL;
        uint64_t total = 0;

        for (struct map *map = set->maps; map < set->maps + set->count; map++) {
            total += copies_bytes(&map->layout);
            if (map->role != ROLE_LOSSES &&
                (!largest || copies_bytes(&map->layout) > copies_bytes(&largest->layout)))
                largest = map;
        }
        if (!largest || total <= MAP_COPIES_LIMIT)
            return;
        largest->layout.copies /= 2;
        /* A single copy is as contended as the map itself, and only spares a trip to the host. */
        if (largest->layout.copies == 1 && !map_is_in_host_memory(largest))
            largest->layout.copies = 0;
    }
}

static void place_copies(struct map_set *set)
{
    set->total_bytes = set->primary_bytes;
    for (uint32_t i = 0; i < set->count; i++) {
        struct map_layout *layout = &set->maps[i].layout;

        if (layout->copies)
            layout->copies_offset = set->total_bytes;
        else
            layout->copy_stride = 0;
        set->total_bytes += copies_bytes(layout);
    }
}

int map_set_lay_out(struct map_set *set, struct error *error)
{
    if (set->count > MAX_MAPS)
        return error_set(error, E2BIG, "%u maps; the limit is %d", set->count, MAX_MAPS);
    *set = (struct map_set){.maps = set->maps, .count = set->count};

    int status = place_scratch(set, error);
    if (!status)
        status = place_maps(set, true, error);
    if (status)
        return status;
    set->primary_bytes = set->host_bytes = round_up(set->primary_bytes, MAP_PAGE_BYTES);
    status = place_maps(set, false, error);
    if (status)
        return status;
    set->primary_bytes = max_u64(set->primary_bytes, MAP_ALIGNMENT);
    halve_copies_until_they_fit(set);
    place_copies(set);
    set->header_offset = set->total_bytes;
    set->total_bytes += round_up(sizeof(struct map_header), MAP_ALIGNMENT);
    return settle_scratch(set, error);
}

void map_set_initialise(const struct map_set *set, uint8_t *primary)
{
    memset(primary, 0, set->primary_bytes);
    for (uint32_t i = 0; i < set->count; i++) {
        const struct map *map = &set->maps[i];

        if (map->initial)
            memcpy(primary + map->layout.offset, map->initial, map_bytes(map));
    }
}
