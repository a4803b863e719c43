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

static uint64_t number_from_environment(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    char *end;

    if (!text || !isdigit((unsigned char)*text))
        return otherwise;
    uint64_t number = strtoull(text, &end, 10);
    return *end ? otherwise : number;
}

struct gdrcopy_policy gdrcopy_policy_from_environment(void)
{
    return (struct gdrcopy_policy){
        .enabled = number_from_environment("WARPBEE_GDRCOPY", 1),
        .max_key_bytes =
            number_from_environment("WARPBEE_GDRCOPY_MAX_PER_KEY_BYTES", GDRCOPY_DEFAULT_KEY_BYTES),
    };
}
