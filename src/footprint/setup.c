#include "footprint/setup.h"

#include <inttypes.h>

#include "footprint/table.h"

enum { SLOT_BYTES = sizeof(struct footprint_slot) + sizeof(uint64_t) + sizeof(uint32_t) };

/* The probe's only constant. */
static struct map *find_slot_count(const struct map_set *maps)
{
    for (struct map *map = maps->maps; map < maps->maps + maps->count; map++)
        if (map->frozen && map_bytes(map) == sizeof(uint32_t))
            return map;
    return NULL;
}

int footprint_size_table(struct probe_set *set, uint64_t bytes, struct error *error)
{
    struct map *constant = find_slot_count(&set->maps);
    uint32_t slot_count = bytes / SLOT_BYTES / 32 * 32;
    struct footprint_table table;

    if (bytes < FOOTPRINT_MIN_BYTES || bytes > FOOTPRINT_MAX_BYTES)
        return error_set(error, EINVAL,
                         "the table of footprints cannot have %" PRIu64
                         " bytes: it takes %d KiB to %d MiB",
                         bytes, FOOTPRINT_MIN_BYTES >> 10, FOOTPRINT_MAX_BYTES >> 20);
    if (!constant || footprint_table_locate(&set->maps, 0, &table, NULL))
        return error_set(error, EINVAL, FOOTPRINT_PROBE_PATH " is not from this build of warpbee");
    constant->initial = arena_copy(&set->arena, &slot_count, sizeof slot_count);
    for (enum footprint_map which = KEYS_MAP; which <= SLOTS_MAP; which++)
        footprint_find_map(&set->maps, which)->max_entries = slot_count;
    return constant->initial ? 0 : error_no_memory(error);
}
