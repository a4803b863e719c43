/* How large the parts of a hash map are. */
#include "abi/hash_request.h"
#include "base/util.h"

enum {
    LINE_BYTES = 128,
    LEAST_BUCKET_BITS = 5,
    LEAST_SPARE_NODES = 64,
    /* Room for what a whole GPU deletes while its slowest warp still holds a pin. */
    CHURN_NODES_AN_ENTRY = 256,
    CHURN_LEAST_NODES = 16 << 10,
    CHURN_BYTES = 32 << 20,
    HOST_CHURN_BYTES = 2 << 20,
    MOST_REQUESTS = 256,
    REQUEST_ROOM_BYTES = 32 << 10,
};

/* A full map can be emptied and filled again before any node is reused, and even then one node in
 * nine is free, so HASH_MAX_NODE_TRIES picks all fail less than once in 10^13 searches. */
static uint64_t count_nodes(const struct map *map, const struct hash_shape *shape)
{
    uint64_t entries = map->max_entries, count = 2 * entries + entries / 4 + LEAST_SPARE_NODES;
    bool on_host = map_is_in_host_memory(map);

    if (hash_is_pinned(map))
        count += min_u64(max_u64(entries * CHURN_NODES_AN_ENTRY, CHURN_LEAST_NODES),
                         (on_host ? HOST_CHURN_BYTES : CHURN_BYTES) /
                             ((uint64_t)shape->node_bytes + map->value_size));
    /* There a deleted node stays in its chain until the next insertion into that bucket. */
    return count + (on_host ? UINT64_C(2) << shape->bucket_bits : 0);
}

static uint32_t count_requests(const struct map *map, uint32_t request_bytes)
{
    uint32_t count = map_is_in_host_memory(map) ? 0 : MOST_REQUESTS;

    while (count > 1 && (uint64_t)count * request_bytes > REQUEST_ROOM_BYTES)
        count /= 2;
    return count;
}

/* Returns the bytes of the index. The shape holds only if that is within MAP_MEMORY_LIMIT. */
static uint64_t find_shape(const struct map *map, struct hash_shape *shape)
{
    *shape = (struct hash_shape){
        .key_words = (map->key_size + 3) / 4,
        .bucket_bits = LEAST_BUCKET_BITS,
        .buckets_at = sizeof(struct hash_header),
        .request_bytes = sizeof(struct hash_request) + round_up(map->value_size, 8),
    };
    while (UINT64_C(1) << shape->bucket_bits < map->max_entries)
        shape->bucket_bits++;
    shape->node_bytes = sizeof(struct hash_node) + shape->key_words * sizeof(struct hash_key_word);
    shape->request_count = count_requests(map, shape->request_bytes);

    uint64_t nodes = count_nodes(map, shape);
    uint64_t nodes_at = shape->buckets_at + (sizeof(uint32_t) << shape->bucket_bits);
    uint64_t requests_at = round_up(nodes_at + nodes * shape->node_bytes, LINE_BYTES);

    shape->node_count = nodes;
    shape->nodes_at = nodes_at;
    shape->requests_at = requests_at;
    return round_up(requests_at + (uint64_t)shape->request_count * shape->request_bytes,
                    LINE_BYTES);
}

struct hash_shape hash_shape_of(const struct map *map)
{
    struct hash_shape shape;

    find_shape(map, &shape);
    return shape;
}

int hash_measure(const struct map *map, uint32_t *value_count, uint32_t *index_bytes,
                 struct error *error)
{
    struct hash_shape shape;

    if (!map->key_size || map->key_size > HASH_MAX_KEY_BYTES)
        return error_set(error, map->key_size ? E2BIG : EINVAL,
                         "hash map '%s' has keys of %u bytes; they must have 1 to %d", map->name,
                         map->key_size, HASH_MAX_KEY_BYTES);
    if (!map->value_size || !map->max_entries)
        return error_set(error, EINVAL, "map '%s' is empty", map->name);

    uint64_t bytes = find_shape(map, &shape);
    if (!range_fits(bytes, (uint64_t)shape.node_count * map->value_size, MAP_MEMORY_LIMIT))
        return error_set(error, E2BIG,
                         "hash map '%s' with its index and spare nodes takes the maps past the "
                         "limit of %d MiB",
                         map->name, MAP_MEMORY_LIMIT >> 20);
    *value_count = shape.node_count;
    *index_bytes = bytes;
    return 0;
}
