/* One map's content at some moment, in private memory: a lookup is a memory read. */
#pragma once

#include "abi/map.h"
#include "base/arena.h"
#include "maps/table_entries.h"

/* An array has every key, in order. A hash map's keys are in no order, and several contexts
 * together may hold more than max_entries. A ring has none. */
struct map_table {
    const struct map *map;
    size_t count;
    struct map_entries entries;
    struct map_losses losses;
    bool overwritten; /* contexts stored different values in one field, and the later one won */
};

/* A table for each map of the set, from primary_bytes of map memory whose copies are folded in.
 * The tables live in the arena. NULL when memory runs out. */
struct map_table *map_tables_from_memory(const struct map_set *set, const uint8_t *primary,
                                         struct arena *arena);

/* Gives each table its part of the table of losses. */
void map_tables_add_losses(const struct map_set *set, struct map_table *tables);

/* Empty entries in the arena. False when memory runs out. */
bool map_entries_allocate(const struct map *map, uint32_t capacity, struct arena *arena,
                          struct map_entries *out);

/* Copies entries into the arena. False when memory runs out. */
bool map_table_from_entries(const struct map_entries *entries, struct arena *arena,
                            struct map_table *out);

/* The map_entry_bytes of a key, or NULL. */
static inline const void *map_table_find(const struct map_table *table, const void *key)
{
    return map_entries_find(&table->entries, key);
}

/* By index, below count. An array's values follow each other without gaps. */
static inline const void *map_table_value(const struct map_table *table, size_t index)
{
    return map_entries_value(&table->entries, index);
}

/* key has room for key_size bytes. */
static inline void map_table_key(const struct map_table *table, size_t index, void *key)
{
    map_entries_key(&table->entries, index, key);
}
