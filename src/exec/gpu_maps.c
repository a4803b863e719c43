#include "exec/gpu_maps.h"

#include <stdlib.h>
#include <string.h>

#include "abi/map_merge.h"
#include "exec/events.h"

int gpu_maps_open(struct gpu_maps *maps, const struct driver *driver, const struct exec_job *job,
                  const uint8_t *values, struct error *error)
{
    const struct map_set *set = job->maps;

    *maps = (struct gpu_maps){0};
    if (set->host_bytes) {
        maps->host = aligned_alloc(MAP_PAGE_BYTES, set->host_bytes);
        if (!maps->host)
            return error_no_memory(error);
        memcpy(maps->host, values, set->host_bytes);
    }
    struct replica_options options = {driver, set, maps->host, .pid_tgid = job->launch.pid_tgid};
    int status = replica_create(&options, &maps->replica, error);

    return status ? status : replica_write_all(maps->replica, values, error);
}

/* For a map in host memory, a replica reads only what was added to the copies. */
static void add_host_memory(const struct map_set *set, uint8_t *host, uint8_t *values)
{
    for (const struct map *map = set->maps; map < set->maps + set->count; map++)
        if (map_is_in_host_memory(map) && map->layout.copies)
            map_merge_values(map, NULL, values + map->layout.offset, host + map->layout.offset,
                             map_bytes(map));
    memcpy(values, host, set->host_bytes);
}

int gpu_maps_collect(struct gpu_maps *maps, const struct driver *driver, const struct exec_job *job,
                     uint8_t *values, struct error *error)
{
    struct ring_source rings = {.driver = driver,
                                .address = replica_address(maps->replica) + job->maps->total_bytes};
    int status = replica_read_all(maps->replica, values, error);

    if (status)
        return status;
    if (maps->host)
        add_host_memory(job->maps, maps->host, values);
    return events_deliver(job, &rings, error);
}

void gpu_maps_close(struct gpu_maps *maps, bool may_be_in_use)
{
    if (may_be_in_use) {
        replica_abandon(maps->replica);
        return;
    }
    replica_destroy(maps->replica);
    free(maps->host);
}
