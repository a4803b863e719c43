/* Where the probe's maps are. */
#pragma once

#include "abi/map.h"
#include "footprint/layout.h"

enum footprint_map { STATE_MAP, KEYS_MAP, EXAMPLES_MAP, SLOTS_MAP, WITNESSES_MAP, FOOTPRINT_MAPS };

/* NULL if the set is not the probe's. */
struct map *footprint_find_map(const struct map_set *set, enum footprint_map which);

struct footprint_table {
    uint64_t addresses[FOOTPRINT_MAPS];
    uint32_t slot_count; /* a multiple of 32 */
};

/* For maps that have been laid out, and whose offset 0 has that address. */
int footprint_table_locate(const struct map_set *set, uint64_t address, struct footprint_table *out,
                           struct error *error);
