#include "loader/map_rules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "abi/hash.h"

#define THREAD_COUNT_VARIABLE "BPFTIME_MAP_GPU_THREAD_COUNT"

enum { MAX_THREAD_COUNT = 1 << 30 };

static int read_thread_count(uint32_t *out, struct error *error)
{
    const char *text = getenv(THREAD_COUNT_VARIABLE);
    bool is_set = text && *text;
    uint64_t count = is_set ? strtoull(text, NULL, 10) : MAP_DEFAULT_THREADS;

    if (!count || count > MAX_THREAD_COUNT || (is_set && text[strspn(text, "0123456789")]))
        return error_set(error, EINVAL,
                         THREAD_COUNT_VARIABLE " is '%.40s'; it must be a number from 1 to %d",
                         text, MAX_THREAD_COUNT);
    *out = count;
    return 0;
}

static const char *find_fault(const struct map *map)
{
    enum map_kind kind = map_kind_of(map->type);

    if (kind == KIND_UNKNOWN)
        return "this map type is not supported; use 1, 2, 4, 27, 1501 to 1504, 1512, 1513 or 1527";
    if (map->type == MAP_PERF_EVENTS)
        return NULL;
    if (map->type == MAP_RINGBUF)
        return map->max_entries ? NULL : "it needs max_entries, its size in bytes";
    if (!map->max_entries || !map->value_size)
        return "it needs max_entries and a value";
    if (kind == KIND_HASH && (!map->key_size || map->key_size > HASH_MAX_KEY_BYTES))
        return "a hash map's key must have 1 to 64 bytes";
    if ((kind == KIND_ARRAY || kind == KIND_THREAD_ARRAY) && map->key_size != sizeof(uint32_t))
        return "an array's key must have 4 bytes";
    if (map->type == MAP_WARP_STATE &&
        (map->value_size > WARP_STATE_MAX_BYTES || map->max_entries % WARP_STATE_PLACES))
        return "a warp's state is declared with WBEE_WARP_STATE, and has up to 256 bytes";
    if (map->type == MAP_GPU_KERNEL_ARRAY && map->max_entries > 1 && map->value_size % 8)
        return "Linux pads an array's values, so their size must be a multiple of 8";
    return NULL;
}

int map_rules_apply(struct map *map, struct error *error)
{
    enum map_kind kind = map_kind_of(map->type);
    const char *fault = find_fault(map);
    uint64_t bytes = (uint64_t)map->value_size * map->max_entries;

    if (fault)
        return error_set(error, EINVAL, "map '%s' (type %u): %s", map->name, map->type, fault);
    if (kind != KIND_RING && bytes > MAP_MEMORY_LIMIT)
        return error_set(error, E2BIG, "map '%s' needs %" PRIu64 " bytes; the limit is %d MiB",
                         map->name, bytes, MAP_MEMORY_LIMIT >> 20);
    if (kind != KIND_THREAD_ARRAY && map->type != MAP_GPU_RING)
        return 0;
    int status = map->thread_count ? 0 : read_thread_count(&map->thread_count, error);

    if (!status && kind == KIND_THREAD_ARRAY && bytes * map->thread_count > MAP_MEMORY_LIMIT)
        return error_set(error, E2BIG,
                         "map '%s' needs %" PRIu64 " bytes for each of %u threads "
                         "(" THREAD_COUNT_VARIABLE "); the limit is %d MiB in all",
                         map->name, bytes, map->thread_count, MAP_MEMORY_LIMIT >> 20);
    return status;
}
