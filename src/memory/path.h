/* The ways in which a read of a map can be served. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum read_path {
    PATH_NONE,
    PATH_HOST_MEMORY, /* the map lies there */
    PATH_SNAPSHOT,
    PATH_DRIVER_COPY,
    PATH_GDRCOPY,
};

enum { GDRCOPY_DEFAULT_KEY_BYTES = 4096 };

struct gdrcopy_policy {
    bool enabled;
    uint64_t max_key_bytes; /* a key with a larger value is read by the driver; 0: no limit */
};

/* "gdrcopy", "driver copy" and so on. */
const char *read_path_name(enum read_path path);

/* The defaults, changed by WARPBEE_GDRCOPY (0 or 1) and WARPBEE_GDRCOPY_MAX_PER_KEY_BYTES. */
struct gdrcopy_policy gdrcopy_policy_from_environment(void);
