#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "buffer/block.h"
#include "maps/replica_parts.h"

static int register_host_range(struct replica *replica, uint8_t *host, cu_address *address,
                               struct error *error)
{
    const struct driver *driver = replica->link.driver;
    const char *purpose = "give the GPU the maps in host memory";
    int status =
        block_pin(driver, host, replica->maps->host_bytes, CUDA_REGISTER_MAPPED, purpose, error);

    if (status)
        return status;
    replica->registered = host;
    return driver_check(driver, driver->host_get_device_address(address, host, 0), purpose, error);
}

static int write_header(struct replica *replica, const struct replica_options *options,
                        struct error *error)
{
    cu_address host_base = 0;
    cu_device device = 0;
    int status = driver_check(options->driver, options->driver->context_get_device(&device),
                              "find the context's GPU", error);

    if (!status && replica->maps->host_bytes)
        status = register_host_range(replica, options->host, &host_base, error);
    if (status)
        return status;
    struct map_header header = {
        .host_base = host_base, .pid_tgid = options->pid_tgid, .device_ordinal = device};
    return replica_write_bytes(replica, replica->maps->header_offset, &header, sizeof header,
                               error);
}

static int begin_initial_values(struct replica *replica, struct error *error)
{
    const struct map_set *set = replica->maps;
    struct link *link = &replica->link;
    int status = link_zero(link, (struct link_rows){0, link->bytes, 1, 0}, error);

    for (const struct map *map = set->maps; !status && map < set->maps + set->count; map++)
        if (map->initial && !map_is_in_host_memory(map))
            status = link_write(link, map->layout.offset - set->host_bytes, map->initial,
                                map_bytes(map), error);
    return status;
}

int replica_create(const struct replica_options *options, struct replica **out, struct error *error)
{
    const struct map_set *set = options->maps;
    size_t device_bytes = set->total_bytes - set->host_bytes;
    struct replica *replica = options->spare ? options->spare : calloc(1, sizeof *replica);

    if (!replica)
        return error_no_memory(error);
    replica->maps = set;
    replica->link.last_path = PATH_NONE;
    int status = options->spare ? 0
                                : link_open(&replica->link, options->driver,
                                            device_bytes + set->ring_bytes, device_bytes, error);
    if (status && error)
        error_format(error, "the maps cannot be allocated: %s", error->text);
    replica->link.policy = options->gdrcopy;
    if (!status)
        status = begin_initial_values(replica, error);
    if (!status)
        status = write_header(replica, options, error);
    if (status)
        replica_abandon(replica);
    else
        *out = replica;
    return status;
}

void replica_destroy(struct replica *replica)
{
    if (!replica)
        return;
    if (replica->registered)
        block_unpin(replica->link.driver, replica->registered);
    service_unload(&replica->service, replica->link.driver);
    link_close(&replica->link);
    replica_abandon(replica);
}

void replica_abandon(struct replica *replica)
{
    if (!replica)
        return;
    link_abandon(&replica->link);
    vec_free(&replica->deleted);
    free(replica);
}

size_t replica_room(const struct replica *replica)
{
    return replica->link.bytes;
}

cu_address replica_address(const struct replica *replica)
{
    return replica->link.address - replica->maps->host_bytes;
}

int replica_read_bytes(struct replica *replica, uint64_t offset, void *to, size_t size,
                       struct error *error)
{
    return link_read(&replica->link, offset - replica->maps->host_bytes, to, size, 0, error);
}

int replica_write_bytes(struct replica *replica, uint64_t offset, const void *from, size_t size,
                        struct error *error)
{
    int status = link_write(&replica->link, offset - replica->maps->host_bytes, from, size, error);

    return status ? status : link_finish(&replica->link, error);
}

int replica_write_part(struct replica *replica, const struct map *map, uint64_t start,
                       const void *from, size_t size, struct error *error)
{
    int status = replica_write_values(replica, map, start, size, from, error);

    return status ? status : link_finish(&replica->link, error);
}

int replica_write_all(struct replica *replica, const uint8_t *primary, struct error *error)
{
    const struct map_set *set = replica->maps;
    int status = 0;

    replica->deleted.count = replica->marked = 0;
    for (const struct map *map = set->maps; !status && map < set->maps + set->count; map++) {
        const struct map_layout *layout = &map->layout;
        struct link_rows copies = {layout->copies_offset - set->host_bytes,
                                   (size_t)layout->copies * layout->copy_stride, 1, 0};

        status = link_zero(&replica->link, copies, error);
    }
    return status ? status
                  : replica_write_bytes(replica, set->host_bytes, primary + set->host_bytes,
                                        set->primary_bytes - set->host_bytes, error);
}

/* The index goes first: a node that it names was filled before, so its value is at least as new. */
int replica_read_map(struct replica *replica, const struct map *map, uint8_t *primary,
                     struct error *error)
{
    const struct map_layout *layout = &map->layout;
    int status = 0;

    if (layout->index_bytes && map_is_in_host_memory(map))
        memset(primary + layout->index_offset, 0, layout->index_bytes);
    else if (layout->index_bytes)
        status = replica_read_bytes(replica, layout->index_offset, primary + layout->index_offset,
                                    layout->index_bytes, error);
    if (status || !map_bytes(map))
        return status;
    struct value_read all = {.size = map_bytes(map), .to = primary + layout->offset};

    status = replica_read_values(replica, map, &all, error);
    if (!status && map->deleted_from && layout->index_bytes && !map_is_in_host_memory(map))
        status = replica_drop_reused_nodes(replica, map, primary, error);
    return status;
}

int replica_read_all(struct replica *replica, uint8_t *primary, struct error *error)
{
    int status = 0;

    for (uint32_t i = 0; !status && i < replica->maps->count; i++)
        status = replica_read_map(replica, &replica->maps->maps[i], primary, error);
    return status;
}

int replica_serve(struct replica *replica, const struct map *map, const struct map_request *request,
                  struct error *error)
{
    enum map_kind kind = map_kind_of(map->type);

    if (kind == KIND_ARRAY || kind == KIND_THREAD_ARRAY)
        return replica_serve_array(replica, map, request, error);
    if (!map_needs_service(map))
        return error_set(error, EINVAL, "map '%s' has no keys on the GPU", map->name);
    return request->operation == REQUEST_LOOKUP ? replica_look_up_hash(replica, map, request, error)
                                                : replica_change_hash(replica, map, request, error);
}

void replica_set_gdrcopy(struct replica *replica, struct gdrcopy_policy policy)
{
    replica->link.policy = policy;
}

const char *replica_gdrcopy_obstacle(const struct replica *replica)
{
    return replica->link.gdrcopy_obstacle.text;
}

enum read_path replica_last_path(const struct replica *replica)
{
    return replica->link.last_path;
}
