#include "maps/table.h"

bool map_entries_allocate(const struct map *map, uint32_t capacity, struct arena *arena,
                          struct map_entries *out)
{
    void *block = arena_alloc(arena, map_entries_bytes(map, capacity) + 1, 1);

    if (block)
        *out = map_entries_view(map, capacity, block);
    return block != NULL;
}

static struct map_table table_of(const struct map_entries *entries)
{
    return (struct map_table){entries->map, map_entries_count(entries), .entries = *entries};
}

bool map_table_from_entries(const struct map_entries *entries, struct arena *arena,
                            struct map_table *out)
{
    struct map_entries copy;

    if (!map_entries_allocate(entries->map, map_entries_count(entries), arena, &copy))
        return false;
    map_entries_copy(&copy, entries);
    *out = table_of(&copy);
    return true;
}

void map_tables_add_losses(const struct map_set *set, struct map_table *tables)
{
    const struct map *losses = map_set_find_own(set, ROLE_LOSSES);

    for (uint32_t i = 0; losses && i < set->count; i++) {
        const void *counts = map_table_find(&tables[losses - set->maps], &i);

        if (counts)
            memcpy(&tables[i].losses, counts, sizeof tables[i].losses);
    }
}

struct map_table *map_tables_from_memory(const struct map_set *set, const uint8_t *primary,
                                         struct arena *arena)
{
    struct map_table *tables = arena_alloc(arena, MAX_MAPS, sizeof *tables);

    for (uint32_t i = 0; tables && i < set->count; i++) {
        const struct map *map = &set->maps[i];
        struct map_entries entries;

        if (!map_entries_allocate(map, map->layout.value_count, arena, &entries))
            return NULL;
        map_entries_import(&entries, primary);
        tables[i] = table_of(&entries);
    }
    if (tables)
        map_tables_add_losses(set, tables);
    return tables;
}
