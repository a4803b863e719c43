#include "shim/trace_store.h"

#include "abi/map_bytes.h"
#include "shim/mirror.h"

/* Globals are often read by bpf() and written through the mapping, or the other way round. */
static const struct trace_place *place_in_step(struct served_map *map)
{
    if (map->definition.max_entries == 1)
        mirror_exchange(map);
    return map->caller_data;
}

/* A missing key and the like are answers, of which the user is not told. */
static int hush(int status, struct error *error)
{
    if (error && (status == -ENOENT || status == -EEXIST || status == -E2BIG || status == -EINVAL))
        *error->text = '\0';
    return status;
}

static int lookup(struct served_map *map, const void *key, void *value, struct error *error)
{
    const struct trace_place *place = place_in_step(map);

    return hush(trace_access_lookup(place->access, place->index, key, value, error), error);
}

static int next_key(struct served_map *map, const void *key, void *next, struct error *error)
{
    const struct trace_place *place = map->caller_data;

    return hush(trace_access_next_key(place->access, place->index, key, next, error), error);
}

static int update(struct served_map *map, const void *keys, const void *values, uint32_t *count,
                  uint64_t flags, struct error *error)
{
    const struct trace_place *place = place_in_step(map);
    int status =
        trace_access_update_batch(place->access, place->index, keys, values, count, flags, error);

    place_in_step(map);
    return hush(status, error);
}

static int remove_keys(struct served_map *map, const void *keys, uint32_t *count,
                       struct error *error)
{
    const struct trace_place *place = map->caller_data;

    return hush(trace_access_delete_batch(place->access, place->index, keys, count, error), error);
}

static int read_entries(struct served_map *map, uint32_t *position, void *keys, void *values,
                        uint32_t *count, struct error *error)
{
    const struct trace_place *place = map->caller_data;

    return hush(trace_access_lookup_batch(place->access, place->index, position, keys, values,
                                          count, error),
                error);
}

static const struct map_store in_trace = {lookup, next_key, update, remove_keys, read_entries};

static int write_part(struct served_map *map, uint32_t key, size_t offset, const void *bytes,
                      size_t size, struct error *error)
{
    const struct trace_place *place = map->caller_data;

    return trace_access_update_part(place->access, place->index, key, offset, bytes, size, error);
}

/* Constants never change, and a Linux array is the same memory everywhere. */
static bool stays_out(const struct served_map *map)
{
    return map_kind_of(map->definition.type) == KIND_RING || map->definition.linux_id ||
           map->definition.frozen || map->definition.type == MAP_SCRATCH;
}

int trace_store_prepare(struct served_map *map, struct map *planned, struct error *error)
{
    if (stays_out(map) || map_kind_of(planned->type) != KIND_ARRAY)
        return 0;
    int status = mirror_add(map, planned->cells, write_part, error);
    const uint8_t *values = mirror_base(map) ? mirror_base(map) : map->entries.values;

    planned->initial = bytes_are_zero(values, map_bytes(planned)) ? NULL : values;
    return status;
}

/* A hash map or an array per thread starts empty in a trace. */
static int replay(struct served_map *map, const struct trace_place *place, struct error *error)
{
    const struct map_entries *entries = &map->entries;
    uint32_t position = 0, count = map_entries_count(entries);

    if (!count || (!entries->head && bytes_are_zero(entries->values, count * entries->entry_bytes)))
        return 0;
    void *keys = calloc(count, map->definition.key_size),
         *values = calloc(count, entries->entry_bytes);
    int status = keys && values ? map_store_local.read(map, &position, keys, values, &count, error)
                                : error_no_memory(error);

    if (status == -ENOENT)
        status = trace_access_update_batch(place->access, place->index, keys, values, &count,
                                           ACCESS_ANY, error);
    free(keys);
    free(values);
    return status;
}

int trace_store_enter(struct served_map *map, struct trace_place *place, struct error *error)
{
    if (stays_out(map))
        return 0;
    int status = map_kind_of(map->definition.type) == KIND_ARRAY ? 0 : replay(map, place, error);

    if (!status) {
        map->caller_data = place;
        map->store = &in_trace;
    }
    return status;
}

static int copy_back(struct served_map *map, struct error *error)
{
    const struct trace_place *place = map->caller_data;
    struct arena arena = {0};
    struct map_table table;
    int status = trace_access_snapshot(place->access, place->index, false, &arena, &table, error);

    if (!status && !map_entries_copy(&map->entries, &table.entries))
        status =
            error_set(error, E2BIG, "map '%s' has %zu keys from several processes; %u are kept",
                      map->definition.name, table.count, map->definition.max_entries);
    arena_free(&arena);
    return status;
}

int trace_store_leave(struct served_map *map, struct error *error)
{
    int status = 0;

    if (map->store == &in_trace && mirror_base(map))
        mirror_exchange(map);
    else if (map->store == &in_trace)
        status = copy_back(map, error);
    if (!map->definition.linux_id)
        mirror_remove(map);
    map->store = &map_store_local;
    map->caller_data = NULL;
    return status;
}
