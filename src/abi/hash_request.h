/* How the host changes a hash map on the device while kernels use it: it copies requests into the
 * index, launches the map's service kernel (ir/hash_service.h) with one thread for each, and copies
 * them back. The requests of one launch take effect in any order. */
#pragma once

#include "abi/hash.h"

enum hash_operation {
    HASH_NOTHING, /* what the kernel leaves behind, so spare threads are harmless */
    HASH_FIND,    /* gives the number of the value */
    HASH_UPDATE,  /* gives 0; overwriting a value also zeroes its copies */
    HASH_DELETE,  /* gives the number that the value had */
    /* Only for maps that are not pinned: zeroes a deleted value's copies and frees its node. All
     * launches that were running when the delete returned must have ended. Gives 0, or -EBUSY if
     * the node is still in its chain. */
    HASH_RELEASE,
};

/* Request i is at hash_requests_offset + i * shape.request_bytes, for i below
 * shape.request_count, which is a power of two. */
struct hash_request {
    uint32_t operation;
    int32_t result;         /* or a negative errno, as from the functions of abi/hash.h */
    uint32_t flags, number; /* to update, and to release */
    uint8_t key[HASH_MAX_KEY_BYTES];
    uint8_t value[];
};

static inline uint32_t hash_requests_offset(const struct map *map)
{
    return map->layout.index_offset + hash_shape_of(map).requests_at;
}
