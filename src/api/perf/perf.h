/* The two programs that time the host's access to a map. */
#pragma once

#include <warpbee/warpbee.h>

#include "driver/driver.h"

struct perf_options {
    struct wbee_map_options map;
    uint64_t iterations;
    bool gdrcopy;
    uint64_t gdrcopy_key_bytes;
    bool help;
};

/* options->map.type is set before. */
int perf_parse(int argc, char **argv, struct perf_options *options, struct error *error);
void perf_print_usage(const char *program, bool per_thread);

enum perf_method {
    BARE_COPY,
    SINGLE_LOOKUP,
    BATCHED_LOOKUP,
    SNAPSHOT_LOOKUP,
    SNAPSHOT_TAKING,
    SINGLE_UPDATE,
    BATCHED_UPDATE,
    METHODS,
};

struct perf_result {
    double ns_a_key;
    enum wbee_path path;
};

/* Fails if a value that was read is not the one that was written. */
int perf_measure(const struct driver *driver, struct wbee_map *map, uint64_t iterations,
                 struct perf_result results[METHODS], struct error *error);
