/* One GPU context's map memory (abi/map.h), and the host's access to it while kernels run.
 *
 * Every call needs that context current and the thread in relaxed capture mode, and one replica
 * takes one call at a time. It works on a stream of its own and never waits for another. A wait
 * that runs out gives -ETIMEDOUT: the replica stays usable, and a write may yet take effect. -EIO
 * means that the driver failed, as a rule for good. */
#pragma once

#include "abi/map.h"
#include "driver/driver.h"
#include "maps/request.h"
#include "maps/service.h"
#include "memory/path.h"

struct replica;

struct replica_options {
    const struct driver *driver; /* this and the maps must outlive the replica */
    const struct map_set *maps;
    /* The first host_bytes of map memory, page-aligned and initialised. The driver registers an
     * address only once, and for one context, so each replica needs a mapping of its own. */
    uint8_t *host;
    uint64_t pid_tgid;
    struct gdrcopy_policy gdrcopy;
    /* NULL, or a replica of arrays on the device with room for these maps, which is used up. */
    struct replica *spare;
};

/* Allocates the device's part and the rings, zeroed but for the initial values and the header.
 * -ENOMEM, with the sizes, if the GPU has no room. Even a failure frees nothing on the GPU, since
 * that would wait for running kernels. */
int replica_create(const struct replica_options *options, struct replica **out,
                   struct error *error);

/* Takes over what service_load gave, failed or not. Hash maps cannot be written without it. */
void replica_adopt_service(struct replica *replica, const struct service *service);

/* Frees everything, which waits for all the context's kernels. */
void replica_destroy(struct replica *replica);

/* Frees only what the driver does not free with the context, and needs no context. */
void replica_abandon(struct replica *replica);

/* How many bytes of maps the device's memory could hold. */
size_t replica_room(const struct replica *replica);

/* What probes need: the device's address for offset 0. Nothing is there below host_bytes. The
 * rings begin at replica_address + total_bytes. */
cu_address replica_address(const struct replica *replica);

/* Bytes as they lie on the device, at an offset from replica_address. */
int replica_read_bytes(struct replica *replica, uint64_t offset, void *to, size_t size,
                       struct error *error);
int replica_write_bytes(struct replica *replica, uint64_t offset, const void *from, size_t size,
                        struct error *error);

/* Writes size bytes from start on among an array's values, and zeroes them in the copies. */
int replica_write_part(struct replica *replica, const struct map *map, uint64_t start,
                       const void *from, size_t size, struct error *error);

/* Replaces the device's maps by those in primary_bytes of map memory, and zeroes all copies. */
int replica_write_all(struct replica *replica, const uint8_t *primary, struct error *error);

/* Fills primary_bytes with this context's maps, the copies summed. A map in host memory gets the
 * sum of its copies alone, or zeroes. */
int replica_read_all(struct replica *replica, uint8_t *primary, struct error *error);

/* The same for one map: the rest of primary is left as it is. */
int replica_read_map(struct replica *replica, const struct map *map, uint8_t *primary,
                     struct error *error);

/* Serves an array, an array per thread or a hash map; the result is that of the transfer, and each
 * key has its own. A lookup sums the copies, and zeroes the value of a key that is not there. An
 * update zeroes the copies. Of an array in host memory, only the copies are read or zeroed. -EBUSY
 * if a hash map kept changing under a lookup. */
int replica_serve(struct replica *replica, const struct map *map, const struct map_request *request,
                  struct error *error);

/* A probe may still use a node that the host has deleted. Mark those, which tells how many there
 * are; once every launch that was running then has ended, release them for reuse. */
size_t replica_mark_deleted(struct replica *replica);
int replica_release_marked(struct replica *replica, struct error *error);

/* For later lookups. GDRCopy serves only once gdrcopy_load (buffer/gdrcopy.h) has run. */
void replica_set_gdrcopy(struct replica *replica, struct gdrcopy_policy policy);

/* Why GDRCopy failed when it was first needed, or "". */
const char *replica_gdrcopy_obstacle(const struct replica *replica);

/* What served the last read. */
enum read_path replica_last_path(const struct replica *replica);
