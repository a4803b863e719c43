/* A map's keys and values as the host keeps them, in a block without pointers. A zeroed block is
 * an array of zeroes or an empty hash map. One process writes at a time. If it dies halfway, or the
 * block is scribbled on, others still stay within the block and come to an end. */
#pragma once

#include <string.h>

#include "abi/map.h"

struct entries_head {
    uint32_t count, used, first_free;
};

/* A view of a block. Entries are numbered: an array's by key, a hash map's as they were added. */
struct map_entries {
    const struct map *map;
    uint32_t capacity, bucket_mask;
    size_t entry_bytes;
    uint8_t *values;
    struct entries_head *head; /* this and the rest only for a hash map */
    uint32_t *buckets, *links; /* 1 plus an entry's number, or 0 */
    uint8_t *keys;
};

enum { ENTRIES_NONE = -1 };

/* capacity matters to hash maps only. The size is a multiple of 8, and a block is aligned alike. */
size_t map_entries_bytes(const struct map *map, uint32_t capacity);
struct map_entries map_entries_view(const struct map *map, uint32_t capacity, void *block);

/* The number of a key's entry, or ENTRIES_NONE. */
int64_t map_entries_search(const struct map_entries *entries, const void *key);

/* Gives the key this value, or zeroes for NULL. Returns its place, or NULL if there is no room. */
uint8_t *map_entries_put(const struct map_entries *entries, const void *key, const void *value);

/* These two leave an array alone. */
void map_entries_remove(const struct map_entries *entries, const void *key);
void map_entries_clear(const struct map_entries *entries);

uint32_t map_entries_count(const struct map_entries *entries);

/* Of a hash map: the first entry in use from this number on, or ENTRIES_NONE. */
int64_t map_entries_next(const struct map_entries *entries, int64_t from);

/* NOLINTBEGIN(bugprone-macro-parentheses): number is a declarator. */
#define map_entries_for_each(number, entries)                                   \
    for (int64_t number = map_entries_next(entries, 0); number != ENTRIES_NONE; \
         number = map_entries_next(entries, number + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Replaces the content. False if some keys found no room. */
bool map_entries_copy(const struct map_entries *to, const struct map_entries *from);

/* The same from map memory, in which the map lies as its layout says. */
bool map_entries_import(const struct map_entries *to, const uint8_t *memory);

/* Fills an empty hash map in map memory. Keys that find no room there are removed here too. */
void map_entries_export_hash(const struct map_entries *from, uint8_t *memory);

/* Applies to total what a context changed from before to after. False if keys found no room.
 * An array's before may have no values, for zeroes. */
bool map_entries_merge(const struct map_entries *total, const struct map_entries *before,
                       const struct map_entries *after, bool *overwritten);

static inline uint8_t *map_entries_value(const struct map_entries *entries, size_t number)
{
    return entries->values + number * entries->entry_bytes;
}

static inline void map_entries_key(const struct map_entries *entries, size_t number, void *key)
{
    uint32_t index = number, size = entries->map->key_size;

    if (entries->head)
        memcpy(key, entries->keys + number * size, size);
    else
        memcpy(key, &index, sizeof index);
}

static inline uint8_t *map_entries_find(const struct map_entries *entries, const void *key)
{
    uint32_t index;

    if (entries->head) {
        int64_t number = map_entries_search(entries, key);

        return number == ENTRIES_NONE ? NULL : map_entries_value(entries, number);
    }
    memcpy(&index, key, sizeof index);
    return index < entries->capacity ? map_entries_value(entries, index) : NULL;
}
