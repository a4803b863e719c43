#include "memory/path.h"

#include <ctype.h>
#include <stdlib.h>

const char *read_path_name(enum read_path path)
{
    switch (path) {
    case PATH_HOST_MEMORY:
        return "host memory";
    case PATH_SNAPSHOT:
        return "snapshot";
    case PATH_DRIVER_COPY:
        return "driver copy";
    case PATH_GDRCOPY:
        return "gdrcopy";
    default:
        return "none";
    }
}

/* Leaves *out if the variable is unset or empty. False if it holds something else than a number. */
static bool read_number(const char *name, uint64_t *out)
{
    const char *text = getenv(name);
    char *end;

    if (!text || !*text)
        return true;
    uint64_t number = strtoull(text, &end, 10);

    if (!isdigit((unsigned char)*text) || *end)
        return false;
    *out = number;
    return true;
}

struct gdrcopy_policy gdrcopy_policy_from_environment(void)
{
    uint64_t enabled = 1, max_key_bytes = GDRCOPY_DEFAULT_KEY_BYTES;
    /* Whoever writes "off" or "1k" wants less of it, not the default. */
    bool is_clear = read_number("WARPBEE_GDRCOPY", &enabled) &&
                    read_number("WARPBEE_GDRCOPY_MAX_PER_KEY_BYTES", &max_key_bytes);

    return (struct gdrcopy_policy){.enabled = is_clear && enabled, .max_key_bytes = max_key_bytes};
}
