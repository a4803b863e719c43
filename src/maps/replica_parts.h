/* What the files of the replica share. */
#pragma once

#include "base/vec.h"
#include "maps/replica.h"
#include "maps/service.h"
#include "memory/link.h"

struct deleted_node {
    const struct map *map;
    uint32_t number;
};

/* Where a key of a hash map was last found. */
struct node_hint {
    uint32_t key_hash, number, tag;
};

enum { NODE_HINTS = 16 << 10 };

struct replica {
    struct link link; /* its offset 0 is map memory's host_bytes */
    const struct map_set *maps;
    uint8_t *registered; /* the host's range, or NULL */

    struct service service;
    VEC(struct deleted_node) deleted; /* by the host, and not yet free for reuse */
    size_t marked;                    /* the first so many */
    struct node_hint hints[NODE_HINTS];
};

struct value_read {
    uint64_t start; /* from the map's first value */
    size_t size;
    void *to;
    bool one_key;
    /* Optionally one more row, which is read after the values without another round trip. */
    struct link_rows then;
    void *then_to;
};

int replica_read_values(struct replica *replica, const struct map *map,
                        const struct value_read *read, struct error *error);

/* Only begins the transfer: end with link_finish. */
int replica_write_values(struct replica *replica, const struct map *map, uint64_t start,
                         size_t size, const void *from, struct error *error);

int replica_serve_array(struct replica *replica, const struct map *map,
                        const struct map_request *request, struct error *error);
int replica_look_up_hash(struct replica *replica, const struct map *map,
                         const struct map_request *request, struct error *error);
int replica_drop_reused_nodes(struct replica *replica, const struct map *map, uint8_t *primary,
                              struct error *error);
int replica_change_hash(struct replica *replica, const struct map *map,
                        const struct map_request *request, struct error *error);
