/* Reading and writing maps of the caller's own, which are arrays. */
#include <stdlib.h>
#include <string.h>

#include "api/own.h"
#include "base/util.h"

static uint32_t key_at(const void *keys, size_t index)
{
    uint32_t key;

    memcpy(&key, (const uint8_t *)keys + index * sizeof key, sizeof key);
    return key;
}

static int serve(struct wbee_map *map, const struct map_request *request)
{
    struct own_map *own = own_map_of(map);
    struct own_visit visit;
    int status = own_enter(own, &visit);

    if (status)
        return status;
    status = replica_serve(own->replica, map->definition, request, api_error());
    own_leave(own, &visit);
    return status;
}

/* The caller frees request->results. */
static int serve_many(struct wbee_map *map, struct map_request *request)
{
    request->results = malloc(request->count * sizeof *request->results);
    return request->results ? serve(map, request) : error_no_memory(api_error());
}

static int refuse(const struct map *map, uint32_t key, int status)
{
    if (status == -EINVAL)
        return api_fail(EINVAL, "an update's flags are WBEE_ANY, WBEE_NOEXIST or WBEE_EXIST");
    if (status == -EEXIST)
        return api_fail(EEXIST, "map '%s' is an array, in which every key exists", map->name);
    return api_fail(-status, "key %u is past the end of map '%s', which has %u entries", key,
                    map->name, map->max_entries);
}

static int lookup(struct wbee_map *map, const void *key, void *value)
{
    int32_t result;

    /* A miss leaves the value alone, as in Linux. */
    if (key_at(key, 0) >= map->definition->max_entries)
        return refuse(map->definition, key_at(key, 0), -ENOENT);
    return serve(map, &(struct map_request){REQUEST_LOOKUP, 1, 0, key, value, &result});
}

static int lookup_keys(struct wbee_map *map, const void *keys, void *values, bool *found,
                       uint32_t count)
{
    struct map_request request = {REQUEST_LOOKUP, count, .keys = keys, .values = values};
    int status = serve_many(map, &request);

    for (size_t i = 0; !status && found && i < count; i++)
        found[i] = !request.results[i];
    free(request.results);
    return status;
}

static int reach_end(const struct wbee_map *map)
{
    return api_fail(ENOENT, "map '%s' has no more keys", map->definition->name);
}

static int lookup_batch(struct wbee_map *map, uint32_t *position, void *keys, void *values,
                        uint32_t *count)
{
    uint32_t end = map->definition->max_entries;
    uint32_t wanted = min_u64(*count, end - min_u64(*position, end));

    for (uint32_t i = 0, key = *position; i < wanted; i++, key++)
        memcpy((uint8_t *)keys + i * sizeof key, &key, sizeof key);
    int status = wanted ? lookup_keys(map, keys, values, NULL, wanted) : 0;

    *count = status ? 0 : wanted;
    *position += *count;
    return status || *position < end ? status : reach_end(map);
}

static int update_batch(struct wbee_map *map, const void *keys, const void *values, uint32_t *count,
                        uint64_t flags)
{
    struct map_request request = {REQUEST_UPDATE, 1, flags, keys, .values = (void *)values};

    /* The batch ends with its first bad key. */
    while (request.count < *count && key_at(keys, request.count - 1) < map->definition->max_entries)
        request.count++;
    int status = serve_many(map, &request);

    for (*count = 0; !status && *count < request.count; *count += !status)
        if (request.results[*count])
            status = refuse(map->definition, key_at(keys, *count), request.results[*count]);
    free(request.results);
    return status;
}

static int delete_batch(struct wbee_map *map, const void *keys, uint32_t *count)
{
    *count = 0;
    return api_fail(EINVAL, "key %u cannot be deleted: map '%s' is an array", key_at(keys, 0),
                    map->definition->name);
}

static int next_key(struct wbee_map *map, const void *key, void *next)
{
    uint32_t end = map->definition->max_entries;
    uint32_t index = key && key_at(key, 0) < end ? key_at(key, 0) + 1 : 0;

    if (index == end)
        return reach_end(map);
    memcpy(next, &index, sizeof index);
    return 0;
}

static int snapshot(struct wbee_map *map, bool fresh, struct arena *arena, struct map_table *out)
{
    const struct map *definition = map->definition;
    struct own_map *own = own_map_of(map);
    struct own_visit visit;

    (void)fresh;
    *out = (struct map_table){.map = definition, .count = definition->max_entries};
    if (!map_entries_allocate(definition, definition->max_entries, arena, &out->entries))
        return error_no_memory(api_error());
    int status = own_enter(own, &visit);
    if (status)
        return status;
    status = replica_read_bytes(own->replica, definition->layout.offset, out->entries.values,
                                map_bytes(definition), api_error());
    own_leave(own, &visit);
    return status;
}

static void set_gdrcopy(struct wbee_map *map, struct gdrcopy_policy policy)
{
    struct own_map *own = own_map_of(map);

    pthread_mutex_lock(&own->lock);
    replica_set_gdrcopy(own->replica, policy);
    pthread_mutex_unlock(&own->lock);
}

static enum read_path last_path(struct wbee_map *map)
{
    struct own_map *own = own_map_of(map);

    pthread_mutex_lock(&own->lock);
    enum read_path path = replica_last_path(own->replica);
    pthread_mutex_unlock(&own->lock);
    return path;
}

const char *wbee_map_gdrcopy_error(struct wbee_map *map)
{
    return map && !map->access ? replica_gdrcopy_obstacle(own_map_of(map)->replica) : "";
}

const struct map_source own_source = {
    lookup,   lookup_keys, lookup_batch, update_batch, delete_batch,
    next_key, snapshot,    NULL,         set_gdrcopy,  last_path,
};
