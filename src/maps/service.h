/* The kernels through which the host changes hash maps on the device: see abi/hash_request.h. */
#pragma once

#include "abi/backend.h"
#include "abi/map.h"
#include "driver/driver.h"

struct service {
    cu_module module;
    cu_stream stream;              /* not the link's, so that a kernel that waits delays no read */
    cu_function kernels[MAX_MAPS]; /* by map */
    cu_address slots;
    struct error obstacle; /* why it cannot be used, or "" */
};

static inline bool map_needs_service(const struct map *map)
{
    return map_kind_of(map->type) == KIND_HASH && !map_is_in_host_memory(map);
}

/* Builds and loads a kernel for each map that needs one, in the current context. It waits for
 * running kernels and takes the dynamic linker's lock. A failure's text is in the service. */
int service_load(struct service *service, const struct driver *driver, const struct map_set *maps,
                 enum backend backend);

/* address is the device's for offset 0 of map memory. Waits for no kernel. */
void service_connect(struct service *service, const struct driver *driver, cu_address address);

/* Waits for all the context's kernels. */
void service_unload(struct service *service, const struct driver *driver);
