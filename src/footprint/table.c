#include "footprint/table.h"

#include <string.h>

struct map *footprint_find_map(const struct map_set *set, enum footprint_map which)
{
    static const char *const names[FOOTPRINT_MAPS] = {"state", "keys", "examples", "slots",
                                                      "witnesses"};

    for (struct map *map = set->maps; map < set->maps + set->count; map++)
        if (map->type == MAP_SCRATCH && !strcmp(map->name, names[which]))
            return map;
    return NULL;
}

int footprint_table_locate(const struct map_set *set, uint64_t address, struct footprint_table *out,
                           struct error *error)
{
    for (enum footprint_map which = 0; which < FOOTPRINT_MAPS; which++) {
        const struct map *map = footprint_find_map(set, which);

        if (!map)
            return error_set(error, ENOENT, "the probe has no table for footprints");
        out->addresses[which] = address + map->layout.offset;
    }
    out->slot_count = footprint_find_map(set, KEYS_MAP)->max_entries;
    return 0;
}
