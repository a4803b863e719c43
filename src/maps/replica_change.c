/* Changes to hash maps, which a kernel makes with the probes' own protocol. */
#include <stdlib.h>
#include <string.h>

#include "abi/hash_request.h"
#include "base/util.h"
#include "maps/replica_parts.h"

/* The requests of one launch. */
struct round {
    const struct map *map;
    struct hash_shape shape;
    uint8_t *requests;
    uint32_t count;
};

void replica_adopt_service(struct replica *replica, const struct service *service)
{
    replica->service = *service;
    service_connect(&replica->service, replica->link.driver, replica_address(replica));
}

static int open_round(const struct replica *replica, const struct map *map, struct round *round,
                      struct error *error)
{
    const struct service *service = &replica->service;

    *round = (struct round){.map = map, .shape = hash_shape_of(map)};
    if (service->obstacle.text[0])
        return error_set(error, ENOTSUP, "%s", service->obstacle.text);
    if (!service->module)
        return error_set(error, ENOTSUP, "the kernel that writes hash maps is not loaded");
    round->requests = malloc((size_t)round->shape.request_count * round->shape.request_bytes);
    return round->requests ? 0 : error_no_memory(error);
}

static struct hash_request *request_at(const struct round *round, size_t index)
{
    return (struct hash_request *)(round->requests + index * round->shape.request_bytes);
}

static struct hash_request *add_request(struct round *round, enum hash_operation operation)
{
    struct hash_request *request = request_at(round, round->count++);

    memset(request, 0, round->shape.request_bytes);
    request->operation = operation;
    return request;
}

static int await_kernel(const struct replica *replica, cu_result launched, struct error *error)
{
    const struct driver *driver = replica->link.driver;
    cu_result result =
        launched ? launched : driver_wait(driver, replica->service.stream, LINK_TIMEOUT_MS);

    if (result == CUDA_NOT_READY)
        return error_set(error, ETIMEDOUT,
                         "writing a hash map takes a kernel, and the GPU had no room for it "
                         "within %d s; the write may yet happen",
                         LINK_TIMEOUT_MS / 1000);
    return driver_check(driver, result, "run the kernel that writes hash maps", error);
}

static int run_round(struct replica *replica, const struct round *round, struct error *error)
{
    const struct service *service = &replica->service;
    uint32_t offset = hash_requests_offset(round->map);
    size_t size = (size_t)round->count * round->shape.request_bytes;
    /* A kernel that came too late for its caller may still have to read the requests. */
    if (driver_wait(replica->link.driver, service->stream, LINK_TIMEOUT_MS) == CUDA_NOT_READY)
        return error_set(error, EBUSY,
                         "an earlier write to a hash map still waits for room on the GPU");
    int status = replica_write_bytes(replica, offset, round->requests, size, error);
    if (status)
        return status;
    cu_result launched = replica->link.driver->launch_kernel(
        service->kernels[round->map - replica->maps->maps], 1, 1, 1, round->count, 1, 1, 0,
        service->stream, NULL, NULL);
    status = await_kernel(replica, launched, error);
    return status ? status : replica_read_bytes(replica, offset, round->requests, size, error);
}

static bool round_has_key(const struct round *round, const void *key)
{
    for (size_t i = 0; i < round->count; i++)
        if (!memcmp(request_at(round, i)->key, key, round->map->key_size))
            return true;
    return false;
}

/* A round's requests take effect in any order, so a key that repeats begins the next. */
static void fill_round(struct round *round, const struct map_request *request, size_t first)
{
    const struct map *map = round->map;
    bool updates = request->operation == REQUEST_UPDATE;

    round->count = 0;
    for (size_t i = first; i < request->count && round->count < round->shape.request_count; i++) {
        const uint8_t *key = (const uint8_t *)request->keys + i * map->key_size;

        if (round_has_key(round, key))
            return;
        struct hash_request *added = add_request(round, updates ? HASH_UPDATE : HASH_DELETE);
        memcpy(added->key, key, map->key_size);
        if (updates) {
            added->flags = min_u64(request->flags, UINT32_MAX);
            memcpy(added->value, (const uint8_t *)request->values + i * map->value_size,
                   map->value_size);
        }
    }
}

int replica_change_hash(struct replica *replica, const struct map *map,
                        const struct map_request *request, struct error *error)
{
    bool keeps_nodes = request->operation == REQUEST_DELETE && !hash_is_pinned(map);
    struct round round;
    int status = open_round(replica, map, &round, error);

    for (size_t first = 0; !status && first < request->count; first += round.count) {
        fill_round(&round, request, first);
        status = run_round(replica, &round, error);
        for (size_t i = 0; !status && i < round.count; i++) {
            int32_t result = request_at(&round, i)->result;

            request->results[first + i] = result < 0 ? result : 0;
            if (keeps_nodes && result >= 0 &&
                !vec_push(&replica->deleted, (struct deleted_node){map, result}))
                status = error_no_memory(error);
        }
    }
    free(round.requests);
    return status;
}

size_t replica_mark_deleted(struct replica *replica)
{
    return replica->marked = replica->deleted.count;
}

/* Releases marked nodes of one map from the first on. They leave the list unless nothing was
 * queued: a release that timed out and were repeated might free a node that is in use. */
static int release_some(struct replica *replica, size_t *first, struct error *error)
{
    const struct deleted_node *nodes = replica->deleted.items;
    struct round round;
    int status = open_round(replica, nodes[*first].map, &round, error);

    while (!status && *first < replica->marked && nodes[*first].map == round.map &&
           round.count < round.shape.request_count)
        add_request(&round, HASH_RELEASE)->number = nodes[(*first)++].number;
    if (!status)
        status = run_round(replica, &round, error);
    if (status == -EBUSY)
        *first -= round.count;
    for (size_t i = 0; !status && i < round.count; i++) {
        const struct hash_request *answer = request_at(&round, i);

        if (answer->result == -EBUSY &&
            !vec_push(&replica->deleted, (struct deleted_node){round.map, answer->number}))
            status = error_no_memory(error);
    }
    free(round.requests);
    return status;
}

int replica_release_marked(struct replica *replica, struct error *error)
{
    size_t done = 0;
    int status = 0;

    while (!status && done < replica->marked)
        status = release_some(replica, &done, error);
    replica->marked -= done;
    replica->deleted.count -= done;
    if (done)
        memmove(replica->deleted.items, replica->deleted.items + done,
                replica->deleted.count * sizeof *replica->deleted.items);
    return status;
}
