/* What the files of the replica share. */
#pragma once

#include "maps/replica.h"
#include "memory/link.h"

struct replica {
    struct link link; /* its offset 0 is map memory's host_bytes */
    const struct map_set *maps;
    uint8_t *registered; /* the host's range, or NULL */
};

/* Offsets here count from a map's first value. one_key says that the range is one key's. */
int replica_read_values(struct replica *replica, const struct map *map, uint64_t start, size_t size,
                        bool one_key, void *to, struct error *error);

/* Only begins the transfer: end with link_finish. */
int replica_write_values(struct replica *replica, const struct map *map, uint64_t start,
                         size_t size, const void *from, struct error *error);

int replica_serve_array(struct replica *replica, const struct map *map,
                        const struct map_request *request, struct error *error);
