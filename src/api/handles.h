/* What is behind libwarpbee's handles. */
#pragma once

#include <warpbee/warpbee.h>

#include "maps/table.h"
#include "memory/path.h"

/* What differs between a trace's maps and the caller's own. The arguments have been checked. */
struct map_source {
    int (*lookup)(struct wbee_map *map, const void *key, void *value);
    int (*lookup_keys)(struct wbee_map *map, const void *keys, void *values, bool *found,
                       uint32_t count);
    int (*lookup_batch)(struct wbee_map *map, uint32_t *position, void *keys, void *values,
                        uint32_t *count);
    int (*update_batch)(struct wbee_map *map, const void *keys, const void *values, uint32_t *count,
                        uint64_t flags);
    int (*delete_batch)(struct wbee_map *map, const void *keys, uint32_t *count);
    int (*next_key)(struct wbee_map *map, const void *key, void *next);
    int (*snapshot)(struct wbee_map *map, bool fresh, struct arena *arena, struct map_table *out);
    int (*losses)(struct wbee_map *map, struct map_losses *out); /* NULL: it has none */
    void (*set_gdrcopy)(struct wbee_map *map, struct gdrcopy_policy policy);
    enum read_path (*last_path)(struct wbee_map *map);
};

struct wbee_map {
    const struct map_source *source;
    const struct map *definition;
    uint64_t device_address;
    struct trace_access *access; /* NULL for a map of the caller's own */
    uint32_t index;              /* in the trace */
};

/* Where this thread's failures are described. */
struct error *api_error(void);

#define api_fail(code, ...) error_set(api_error(), code, __VA_ARGS__)
#define api_refuse_null() api_fail(EINVAL, "%s was given a NULL pointer", __func__)

/* Copy a structure that begins with its size from the caller, and to the caller. Fields that one
 * side does not know read as zero; a caller who sets some gets -E2BIG. */
int api_take_sized(void *ours, size_t size, const void *theirs);
int api_give_sized(void *theirs, const void *ours, size_t size);
