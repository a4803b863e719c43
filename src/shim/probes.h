/* Served programs and the maps that they use, as a verified and compiled set. */
#pragma once

#include "loader/loader.h"
#include "shim/shim.h"

struct placed_probe {
    const struct served_program *program;
    const char *section;
};

struct served_set {
    struct probe_set set;
    struct served_map *maps[MAX_MAPS]; /* by index in the set; NULL for warpbee's own */
};

/* Judges one probe, and prints the verifier's findings. */
int probes_check(const struct placed_probe *probe, struct error *error);

/* out starts zeroed, and its set must be freed also after a failure. */
int probes_build(const struct placed_probe *probes, size_t count, struct served_set *out,
                 struct error *error);
