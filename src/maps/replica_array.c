/* Requests for arrays, in as few transfers as the keys allow. */
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "maps/replica_parts.h"

static uint32_t key_at(const struct map_request *request, size_t index)
{
    uint32_t key;

    memcpy(&key, (const uint8_t *)request->keys + index * sizeof key, sizeof key);
    return key;
}

static int32_t judge(const struct map *map, const struct map_request *request, uint32_t key)
{
    if (request->operation == REQUEST_LOOKUP)
        return key < map->max_entries ? 0 : -ENOENT;
    if (request->operation == REQUEST_DELETE || request->flags > REQUEST_EXIST)
        return -EINVAL;
    if (key >= map->max_entries)
        return -E2BIG;
    return request->flags == REQUEST_NOEXIST ? -EEXIST : 0;
}

/* The good keys of a request. A run is a stretch of them that counts up by one. */
struct spread {
    uint32_t least, greatest, runs;
};

static struct spread judge_keys(const struct map *map, const struct map_request *request)
{
    struct spread spread = {.least = UINT32_MAX};
    uint64_t expected = UINT64_MAX;

    for (size_t i = 0; i < request->count; i++) {
        uint32_t key = key_at(request, i);

        request->results[i] = judge(map, request, key);
        if (request->results[i]) {
            expected = UINT64_MAX;
            continue;
        }
        spread.least = min_u64(spread.least, key);
        spread.greatest = max_u64(spread.greatest, key);
        spread.runs += key != expected;
        expected = key + 1;
    }
    return spread;
}

static size_t run_length(const struct map_request *request, size_t first)
{
    size_t next = first + 1;

    while (!request->results[first] && next < request->count && !request->results[next] &&
           key_at(request, next) == key_at(request, next - 1) + 1)
        next++;
    return next - first;
}

static int transfer_runs(struct replica *replica, const struct map *map,
                         const struct map_request *request, struct error *error)
{
    uint64_t size = map_entry_bytes(map);
    bool reads = request->operation == REQUEST_LOOKUP;
    int status = 0;

    for (size_t i = 0, length; !status && i < request->count; i += length) {
        uint8_t *values = (uint8_t *)request->values + i * size;
        uint64_t start = key_at(request, i) * size;

        length = run_length(request, i);
        if (request->results[i] && reads)
            memset(values, 0, size);
        else if (reads)
            status = replica_read_values(
                replica, map,
                &(struct value_read){start, length * size, values, .one_key = request->count == 1},
                error);
        else if (!request->results[i])
            status = replica_write_values(replica, map, start, length * size, values, error);
    }
    return status || reads ? status : link_finish(&replica->link, error);
}

static int read_and_pick(struct replica *replica, const struct map *map,
                         const struct map_request *request, struct spread spread,
                         struct error *error)
{
    uint64_t size = map_entry_bytes(map), all_bytes = (spread.greatest - spread.least + 1) * size;
    uint8_t *all = malloc(all_bytes), *to = request->values;

    if (!all)
        return error_no_memory(error);
    struct value_read read = {spread.least * size, all_bytes, .to = all};
    int status = replica_read_values(replica, map, &read, error);

    for (size_t i = 0; !status && i < request->count; i++, to += size) {
        if (request->results[i])
            memset(to, 0, size);
        else
            memcpy(to, all + (key_at(request, i) - spread.least) * size, size);
    }
    free(all);
    return status;
}

int replica_serve_array(struct replica *replica, const struct map *map,
                        const struct map_request *request, struct error *error)
{
    struct spread spread = judge_keys(map, request);
    uint64_t spanned = (spread.greatest - spread.least) * map_entry_bytes(map);

    if (request->operation == REQUEST_DELETE)
        return 0;
    if (request->operation == REQUEST_LOOKUP && spread.runs > 1 &&
        spanned * (1 + map->layout.copies) <= (uint64_t)spread.runs * LINK_TRANSFER_WORTH_BYTES)
        return read_and_pick(replica, map, request, spread, error);
    return transfer_runs(replica, map, request, error);
}
