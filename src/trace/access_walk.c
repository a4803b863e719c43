/* Reads of whole maps: snapshots, and walks through them. */
#include <stdlib.h>

#include "trace/access_state.h"
#include "trace/merged.h"

int access_refresh(struct trace_access *access, uint32_t map, struct error *error)
{
    struct mail_request request = access_request(access, MAIL_PUBLISH, map, 0);

    if (!map_changes_on_device(access_map(access, map)))
        return 0;
    int status = store_list_slots(&access->client, &access->slots, error);

    for (uint32_t i = 0; !status && i < access->slots.count; i++) {
        const struct used_slot *slot = &access->slots.items[i];
        struct letter letter;

        status = mail_ask(&access->client, slot, &request, NULL, NULL, &letter, error);
        mail_close(&letter);
        if (shared_claim_pid(slot->shared->claim))
            access_note_path(access, status ? PATH_SNAPSHOT : PATH_DRIVER_COPY);
        if (status == -ESRCH)
            status = 0;
    }
    return status;
}

static int take_table(struct trace_access *access, uint32_t map, bool fresh, struct arena *arena,
                      struct map_table *out, struct error *error)
{
    int status = fresh ? access_refresh(access, map, error) : 0;

    if (!fresh && map_is_in_images(access_map(access, map)))
        access_note_path(access, PATH_SNAPSHOT);
    return status ? status : merged_table(&access->client, map, arena, out, error);
}

static int add_losses(struct trace_access *access, uint32_t map, bool fresh, struct map_table *out,
                      struct error *error)
{
    const struct map_set *set = access->client.plan.maps;
    const struct map *losses = map_set_find_own(set, ROLE_LOSSES);
    enum read_path path = access->path;
    struct arena arena = {0};
    struct map_table table;

    if (!losses || map_kind_of(out->map->type) == KIND_ARRAY)
        return 0;
    int status = take_table(access, losses - set->maps, fresh, &arena, &table, error);
    const void *counts = status ? NULL : map_table_find(&table, &map);

    if (counts)
        memcpy(&out->losses, counts, sizeof out->losses);
    arena_free(&arena);
    access->path = path;
    return status;
}

int trace_access_snapshot(struct trace_access *access, uint32_t map, bool fresh,
                          struct arena *arena, struct map_table *out, struct error *error)
{
    int status = access_begin_any(access, map, error);

    if (status)
        return status;
    status = take_table(access, map, fresh, arena, out, error);
    return access_end(access, status ? status : add_losses(access, map, fresh, out, error));
}

static int begin_walk(struct trace_access *access, uint32_t map, struct walk *walk,
                      struct error *error)
{
    arena_free(&walk->arena);
    int status = take_table(access, map, true, &walk->arena, &walk->table, error);

    walk->begun = !status;
    walk->last = ENTRIES_NONE;
    return status;
}

static void end_walk(struct walk *walk)
{
    arena_free(&walk->arena);
    walk->begun = false;
}

void access_forget_key(struct trace_access *access, uint32_t map, const void *key)
{
    if (access->key_walks[map].begun)
        map_entries_remove(&access->key_walks[map].table.entries, key);
    if (access->batch_walks[map].begun)
        map_entries_remove(&access->batch_walks[map].table.entries, key);
}

static int no_more_keys(const struct map *map, struct error *error)
{
    return error_set(error, ENOENT, "map '%s' has no more keys", map->name);
}

static int next_array_key(const struct map *map, const void *key, void *next, struct error *error)
{
    uint32_t index = UINT32_MAX;

    if (key)
        memcpy(&index, key, sizeof index);
    index = index < map->max_entries ? index + 1 : 0;
    if (index == map->max_entries)
        return no_more_keys(map, error);
    memcpy(next, &index, sizeof index);
    return 0;
}

/* Finds the entry to go on from. A caller that deletes the key it was given and then passes the one
 * before it, or NULL, is still in its walk. */
static bool resume_walk(struct walk *walk, const void *key, int64_t *from)
{
    const struct map_entries *entries = &walk->table.entries;

    if (!walk->begun || walk->last == ENTRIES_NONE)
        return false;
    *from = walk->last + 1;
    if (key && !memcmp(key, walk->last_key, entries->map->key_size))
        return true;
    if (map_entries_search(entries, walk->last_key) != ENTRIES_NONE)
        return false;
    int64_t earlier = key ? map_entries_search(entries, key) : ENTRIES_NONE;

    if (key)
        return earlier != ENTRIES_NONE &&
               map_entries_next(entries, earlier + 1) == map_entries_next(entries, *from);
    return *from < (int64_t)walk->table.count &&
           map_entries_count(entries) == walk->table.count - *from;
}

static int next_hash_key(struct trace_access *access, uint32_t map, const void *key, void *next,
                         struct error *error)
{
    struct walk *walk = &access->key_walks[map];
    const struct map_entries *entries = &walk->table.entries;
    int64_t from = 0;

    if (resume_walk(walk, key, &from)) {
        access_note_path(access, PATH_SNAPSHOT);
    } else {
        int status = begin_walk(access, map, walk, error);

        if (status)
            return status;
        from = key ? map_entries_search(entries, key) + 1 : 0;
    }
    walk->last = map_entries_next(entries, from);
    if (walk->last == ENTRIES_NONE) {
        end_walk(walk);
        return no_more_keys(access_map(access, map), error);
    }
    map_entries_key(entries, walk->last, walk->last_key);
    map_entries_key(entries, walk->last, next);
    return 0;
}

int trace_access_next_key(struct trace_access *access, uint32_t map, const void *key, void *next,
                          struct error *error)
{
    int status = access_begin(access, map, error);

    if (status)
        return status;
    return access_end(access, map_kind_of(access_map(access, map)->type) == KIND_HASH
                                  ? next_hash_key(access, map, key, next, error)
                                  : next_array_key(access_map(access, map), key, next, error));
}

static int hash_batch(struct trace_access *access, uint32_t *position, struct key_read *batch,
                      uint8_t *keys, struct error *error)
{
    struct walk *walk = &access->batch_walks[batch->map];
    const struct map_entries *entries = &walk->table.entries;
    uint32_t room = batch->count;
    int status = *position && walk->begun ? 0 : begin_walk(access, batch->map, walk, error);

    batch->count = 0;
    if (status)
        return status;
    access_note_path(access, PATH_SNAPSHOT);
    int64_t number = map_entries_next(entries, *position);

    for (; number != ENTRIES_NONE && batch->count < room; batch->count++) {
        map_entries_key(entries, number, keys + (size_t)batch->count * entries->map->key_size);
        memcpy(batch->values + batch->count * entries->entry_bytes,
               map_entries_value(entries, number), entries->entry_bytes);
        *position = number + 1;
        number = map_entries_next(entries, number + 1);
    }
    return number == ENTRIES_NONE ? no_more_keys(entries->map, error) : 0;
}

static int array_batch(struct trace_access *access, uint32_t *position, struct key_read *batch,
                       uint8_t *keys, struct error *error)
{
    const struct map *map = access_map(access, batch->map);

    batch->count = min_u64(batch->count, map->max_entries - min_u64(*position, map->max_entries));
    for (uint32_t i = 0; i < batch->count; i++)
        memcpy(keys + i * sizeof i, &(uint32_t){*position + i}, sizeof i);
    batch->found = malloc(batch->count + 1);
    int status = batch->found ? access_read_keys(access, batch, error) : error_no_memory(error);

    free(batch->found);
    if (status) {
        batch->count = 0;
        return status;
    }
    *position += batch->count;
    return *position >= map->max_entries ? no_more_keys(map, error) : 0;
}

int trace_access_lookup_batch(struct trace_access *access, uint32_t map, uint32_t *position,
                              void *keys, void *values, uint32_t *count, struct error *error)
{
    struct key_read batch = {map, *count, keys, values, NULL};
    int status = access_begin(access, map, error);

    *count = 0;
    if (status)
        return status;
    status = map_kind_of(access_map(access, map)->type) == KIND_HASH
                 ? hash_batch(access, position, &batch, keys, error)
                 : array_batch(access, position, &batch, keys, error);
    *count = batch.count;
    return access_end(access, status);
}
