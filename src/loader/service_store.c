/* A map that no trace holds. Its failures are all answers, so none sets the error. */
#include <linux/bpf.h>

#include "loader/service.h"

static int lookup(struct served_map *map, const void *key, void *value, struct error *error)
{
    const uint8_t *found = map_entries_find(&map->entries, key);

    (void)error;
    if (!found)
        return -ENOENT;
    memcpy(value, found, map->entries.entry_bytes);
    return 0;
}

static int64_t next_entry(const struct map_entries *entries, int64_t from)
{
    if (entries->head)
        return map_entries_next(entries, from);
    return from < entries->capacity ? from : ENTRIES_NONE;
}

/* After a key that is not there comes the first. */
static int next_key(struct served_map *map, const void *key, void *next, struct error *error)
{
    const struct map_entries *entries = &map->entries;
    const uint8_t *found = key ? map_entries_find(entries, key) : NULL;
    int64_t number = next_entry(
        entries, found ? (found - entries->values) / (int64_t)entries->entry_bytes + 1 : 0);

    (void)error;
    if (number == ENTRIES_NONE)
        return -ENOENT;
    map_entries_key(entries, number, next);
    return 0;
}

static int update_one(const struct map_entries *entries, const void *key, const void *value,
                      uint64_t flags)
{
    bool exists = map_entries_find(entries, key);

    if (exists && flags == BPF_NOEXIST)
        return -EEXIST;
    if (!exists && flags == BPF_EXIST && entries->head)
        return -ENOENT;
    return map_entries_put(entries, key, value) ? 0 : -E2BIG;
}

static int update(struct served_map *map, const void *keys, const void *values, uint32_t *count,
                  uint64_t flags, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < *count; i++) {
        int status = update_one(&map->entries, (const uint8_t *)keys + i * map->definition.key_size,
                                (const uint8_t *)values + i * map->entries.entry_bytes, flags);

        if (status) {
            *count = i;
            return status;
        }
    }
    return 0;
}

static int remove_keys(struct served_map *map, const void *keys, uint32_t *count,
                       struct error *error)
{
    (void)error;
    for (size_t i = 0; i < *count; i++) {
        const uint8_t *key = (const uint8_t *)keys + i * map->definition.key_size;

        if (!map->entries.head || !map_entries_find(&map->entries, key)) {
            *count = i;
            return map->entries.head ? -ENOENT : -EINVAL;
        }
        map_entries_remove(&map->entries, key);
    }
    return 0;
}

static int read_entries(struct served_map *map, uint32_t *position, void *keys, void *values,
                        uint32_t *count, struct error *error)
{
    const struct map_entries *entries = &map->entries;
    int64_t number = next_entry(entries, *position);
    size_t done = 0;

    (void)error;
    for (; done < *count && number != ENTRIES_NONE; done++) {
        map_entries_key(entries, number, (uint8_t *)keys + done * map->definition.key_size);
        memcpy((uint8_t *)values + done * entries->entry_bytes, map_entries_value(entries, number),
               entries->entry_bytes);
        *position = number + 1;
        number = next_entry(entries, *position);
    }
    *count = done;
    return number == ENTRIES_NONE ? -ENOENT : 0;
}

const struct map_store map_store_local = {lookup, next_key, update, remove_keys, read_entries};
