#include <stdlib.h>

#include "api/handles.h"

struct wbee_snapshot {
    struct map_table table;
    struct map definition; /* a copy, so that the snapshot may outlive its map */
    struct arena arena;
};

int wbee_snapshot_take(struct wbee_map *map, enum wbee_freshness freshness,
                       struct wbee_snapshot **out)
{
    if (!map || !out)
        return api_refuse_null();
    if (freshness != WBEE_FRESH && freshness != WBEE_PUBLISHED)
        return api_fail(EINVAL, "%d is neither WBEE_FRESH nor WBEE_PUBLISHED", freshness);
    struct wbee_snapshot *snapshot = calloc(1, sizeof *snapshot);

    if (!snapshot)
        return error_no_memory(api_error());
    int status =
        map->source->snapshot(map, freshness == WBEE_FRESH, &snapshot->arena, &snapshot->table);
    if (status) {
        wbee_snapshot_free(snapshot);
        return status;
    }
    snapshot->definition = *map->definition;
    snapshot->table.map = snapshot->table.entries.map = &snapshot->definition;
    *out = snapshot;
    return 0;
}

void wbee_snapshot_free(struct wbee_snapshot *snapshot)
{
    if (snapshot)
        arena_free(&snapshot->arena);
    free(snapshot);
}

size_t wbee_snapshot_count(const struct wbee_snapshot *snapshot)
{
    return snapshot ? snapshot->table.count : 0;
}

const void *wbee_snapshot_lookup(const struct wbee_snapshot *snapshot, const void *key)
{
    return snapshot && snapshot->table.count && key ? map_table_find(&snapshot->table, key) : NULL;
}

const void *wbee_snapshot_entry(const struct wbee_snapshot *snapshot, size_t index, void *key)
{
    if (!snapshot || index >= snapshot->table.count)
        return NULL;
    if (key)
        map_table_key(&snapshot->table, index, key);
    return map_table_value(&snapshot->table, index);
}
