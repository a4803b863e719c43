/* What the host asks of a map, for any number of keys at once. */
#pragma once

#include <stdint.h>

enum map_operation { REQUEST_LOOKUP, REQUEST_UPDATE, REQUEST_DELETE };

/* Linux's flags for an update. */
enum { REQUEST_ANY, REQUEST_NOEXIST, REQUEST_EXIST };

struct map_request {
    enum map_operation operation;
    uint32_t count;
    uint64_t flags;   /* of an update */
    const void *keys; /* count * key_size bytes, in any alignment */
    void *values;     /* count * map_entry_bytes; only a lookup writes them */
    int32_t *results; /* for each key 0, or Linux's negative errno for that call */
};
