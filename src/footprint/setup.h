/* Prepares the probe in warpbee's process. */
#pragma once

#include "loader/loader.h"

/* Relative to the folder that holds bin and lib. */
#define FOOTPRINT_PROBE_PATH "lib/warpbee/race/footprint.bpf.o"

enum {
    FOOTPRINT_MIN_BYTES = 64 << 10,
    FOOTPRINT_DEFAULT_BYTES = 192 << 20,
    FOOTPRINT_MAX_BYTES = 960 << 20,
};

/* Gives each context's table about so many bytes. The set holds the probe alone, and has not been
 * verified yet. */
int footprint_size_table(struct probe_set *set, uint64_t bytes, struct error *error);
