/* The kernels through which the host changes hash maps on the device: see abi/hash_request.h. */
#pragma once

#include "abi/map.h"
#include "driver/driver.h"

struct service {
    cu_module module;
    cu_stream stream;              /* not the link's, so that a kernel that waits delays no read */
    cu_function kernels[MAX_MAPS]; /* by map */
};

static inline bool map_needs_service(const struct map *map)
{
    return map_kind_of(map->type) == KIND_HASH && !map_is_in_host_memory(map);
}

/* Builds and loads a kernel for each map that needs one, in the current context. address is the
 * device's for offset 0 of map memory. */
int service_load(struct service *service, const struct driver *driver, const struct map_set *maps,
                 cu_address address, struct error *error);

/* Waits for all the context's kernels. */
void service_unload(struct service *service, const struct driver *driver);
