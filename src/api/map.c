/* The calls that any map takes. */
#include "api/handles.h"

#define SAME_PATH(name) \
    _Static_assert((int)WBEE_PATH_##name == (int)PATH_##name, "paths are converted by number")
SAME_PATH(NONE);
SAME_PATH(HOST_MEMORY);
SAME_PATH(SNAPSHOT);
SAME_PATH(DRIVER_COPY);
SAME_PATH(GDRCOPY);
_Static_assert((int)WBEE_GDRCOPY_DEFAULT_KEY_BYTES == (int)GDRCOPY_DEFAULT_KEY_BYTES,
               "one default");

int wbee_map_get_info(const struct wbee_map *map, struct wbee_map_info *info)
{
    if (!map || !info)
        return api_refuse_null();
    const struct map *definition = map->definition;
    struct wbee_map_info ours = {
        .name = definition->name,
        .type = definition->type,
        .key_size = definition->key_size,
        .value_size = definition->value_size,
        .max_entries = definition->max_entries,
        .thread_count = definition->thread_count,
        .entry_size = map_entry_bytes(definition),
        .device_address = map->device_address,
    };

    return api_give_sized(info, &ours, sizeof ours);
}

int wbee_map_lookup(struct wbee_map *map, const void *key, void *value)
{
    return map && key && value ? map->source->lookup(map, key, value) : api_refuse_null();
}

int wbee_map_update(struct wbee_map *map, const void *key, const void *value, uint64_t flags)
{
    return map && key && value ? map->source->update_batch(map, key, value, &(uint32_t){1}, flags)
                               : api_refuse_null();
}

int wbee_map_delete(struct wbee_map *map, const void *key)
{
    return map && key ? map->source->delete_batch(map, key, &(uint32_t){1}) : api_refuse_null();
}

int wbee_map_next_key(struct wbee_map *map, const void *key, void *next_key)
{
    return map && next_key ? map->source->next_key(map, key, next_key) : api_refuse_null();
}

int wbee_map_lookup_keys(struct wbee_map *map, const void *keys, void *values, bool *found,
                         uint32_t count)
{
    if (!map || (count && (!keys || !values || !found)))
        return api_refuse_null();
    return count ? map->source->lookup_keys(map, keys, values, found, count) : 0;
}

/* Whether a batch lacks an argument, in which case none of it is done. */
static bool is_incomplete(const struct wbee_map *map, uint32_t *count, bool has_buffers)
{
    if (map && count && (has_buffers || !*count))
        return false;
    if (count)
        *count = 0;
    return true;
}

int wbee_map_lookup_batch(struct wbee_map *map, uint32_t *position, void *keys, void *values,
                          uint32_t *count)
{
    if (is_incomplete(map, count, position && keys && values))
        return api_refuse_null();
    return *count ? map->source->lookup_batch(map, position, keys, values, count) : 0;
}

int wbee_map_update_batch(struct wbee_map *map, const void *keys, const void *values,
                          uint32_t *count, uint64_t flags)
{
    if (is_incomplete(map, count, keys && values))
        return api_refuse_null();
    return *count ? map->source->update_batch(map, keys, values, count, flags) : 0;
}

int wbee_map_delete_batch(struct wbee_map *map, const void *keys, uint32_t *count)
{
    if (is_incomplete(map, count, keys))
        return api_refuse_null();
    return *count ? map->source->delete_batch(map, keys, count) : 0;
}

int wbee_map_get_losses(struct wbee_map *map, struct wbee_losses *losses)
{
    struct map_losses counted = {0};

    if (!map || !losses)
        return api_refuse_null();
    int status = map->source->losses ? map->source->losses(map, &counted) : 0;
    struct wbee_losses ours = {.full = counted.counts[LOSS_FULL],
                               .no_thread = counted.counts[LOSS_NO_THREAD]};

    return status ? status : api_give_sized(losses, &ours, sizeof ours);
}

void wbee_map_set_gdrcopy(struct wbee_map *map, bool enabled, uint64_t max_key_bytes)
{
    if (map)
        map->source->set_gdrcopy(map, (struct gdrcopy_policy){enabled, max_key_bytes});
}

enum wbee_path wbee_map_last_path(struct wbee_map *map)
{
    return map ? (enum wbee_path)map->source->last_path(map) : WBEE_PATH_NONE;
}

const char *wbee_path_name(enum wbee_path path)
{
    return read_path_name((enum read_path)path);
}
