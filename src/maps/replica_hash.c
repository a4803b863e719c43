/* Lookups in hash maps, by copies alone: they need no kernel, so a full GPU does not hold them up.
 */
#include <stdlib.h>
#include <string.h>

#include "abi/hash_chain.h"
#include "base/util.h"
#include "maps/replica_parts.h"

enum {
    TRANSFERS_A_KEY = 3, /* the bucket, a node and the value */
    MAX_WALKS = 16,
};

struct node_copy {
    uint32_t next, state;
    struct hash_key_word key[HASH_MAX_KEY_WORDS];
};

struct walk {
    struct replica *replica;
    struct hash_view view; /* without memory */
    struct hash_key key;
    uint64_t key_bytes; /* as for link_gather */
    struct node_copy node;
    int32_t result; /* the node's number, -ENOENT, or -EBUSY if the chain changed under the walk */
};

static int read_index(const struct walk *walk, uint64_t at, void *to, size_t size,
                      struct error *error)
{
    uint64_t index = walk->view.map->layout.index_offset - walk->replica->maps->host_bytes;

    return link_read(&walk->replica->link, index + at, to, size, walk->key_bytes, error);
}

static int read_node(const struct walk *walk, uint32_t number, struct node_copy *node,
                     struct error *error)
{
    const struct hash_shape *shape = &walk->view.shape;

    return read_index(walk, shape->nodes_at + (uint64_t)number * shape->node_bytes, node,
                      shape->node_bytes, error);
}

static struct hash_key key_in(const struct walk *walk, const struct node_copy *node)
{
    uint32_t words[HASH_MAX_KEY_WORDS] = {0};

    for (uint32_t i = 0; i < walk->view.shape.key_words; i++)
        words[i] = node->key[i].bits;
    return hash_key_of(&walk->view, words);
}

static int walk_chain(struct walk *walk, struct error *error)
{
    const struct hash_shape *shape = &walk->view.shape;
    uint32_t link = 0;
    int status = read_index(walk, shape->buckets_at + walk->key.bucket * sizeof link, &link,
                            sizeof link, error);

    walk->result = -EBUSY;
    for (unsigned step = 0; !status && step < HASH_MAX_STEPS; step++) {
        uint32_t number = (link & ~HASH_LINK_FROZEN) - 1;

        if (number >= shape->node_count) {
            walk->result = -ENOENT;
            break;
        }
        status = read_node(walk, number, &walk->node, error);
        struct hash_key key = key_in(walk, &walk->node);

        if (key.bucket != walk->key.bucket)
            break;
        if (walk->node.key[0].tag && !memcmp(key.words, walk->key.words, sizeof key.words)) {
            walk->result = (int32_t)number;
            break;
        }
        link = walk->node.next;
    }
    return status;
}

/* The host holds no pin, so probes may have reused the node meanwhile. Its tags would tell. */
static int read_found_value(struct walk *walk, void *value, struct error *error)
{
    const struct map *map = walk->view.map;
    struct node_copy again = {0};
    int status = replica_read_values(walk->replica, map, (uint64_t)walk->result * map->value_size,
                                     map->value_size, walk->key_bytes, value, error);

    if (status || !hash_is_pinned(map))
        return status;
    status = read_node(walk, walk->result, &again, error);
    if (memcmp(again.key, walk->node.key, sizeof again.key) != 0)
        walk->result = -EBUSY;
    return status;
}

static int look_up(struct walk *walk, void *value, struct error *error)
{
    /* A reused node can also lead a walk past the key, so there a miss must repeat. */
    unsigned misses_wanted = hash_is_pinned(walk->view.map) ? 2 : 1;
    int status = 0;

    for (unsigned i = 0; !status && misses_wanted && i < MAX_WALKS; i++) {
        status = walk_chain(walk, error);
        if (!status && walk->result >= 0)
            status = read_found_value(walk, value, error);
        if (walk->result >= 0)
            break;
        misses_wanted -= walk->result == -ENOENT;
    }
    return status;
}

static void give(const struct map *map, const struct map_request *request, size_t index,
                 int32_t result)
{
    request->results[index] = result < 0 ? result : 0;
    if (result < 0)
        memset((uint8_t *)request->values + index * map->value_size, 0, map->value_size);
}

static int look_up_each(struct replica *replica, const struct map *map,
                        const struct map_request *request, struct error *error)
{
    struct walk walk = {replica,
                        {.map = map, .shape = hash_shape_of(map)},
                        .key_bytes = request->count == 1 ? map->value_size : 0};
    int status = 0;

    for (size_t i = 0; !status && i < request->count; i++) {
        walk.key = hash_key_of(&walk.view, (const uint8_t *)request->keys + i * map->key_size);
        status = look_up(&walk, (uint8_t *)request->values + i * map->value_size, error);
        give(map, request, i, walk.result);
    }
    return status;
}

static int look_up_in_image(struct replica *replica, const struct map *map,
                            const struct map_request *request, struct error *error)
{
    /* Only the map's own pages of this are touched. */
    uint8_t *image = malloc(replica->maps->primary_bytes);

    if (!image)
        return error_no_memory(error);
    int status = replica_read_map(replica, map, image, error);
    struct hash_view view = hash_view_of(map, image);

    for (size_t i = 0; !status && i < request->count; i++) {
        int32_t number = hash_find(&view, (const uint8_t *)request->keys + i * map->key_size);

        if (number >= 0)
            memcpy((uint8_t *)request->values + i * map->value_size, hash_value(&view, number),
                   map->value_size);
        give(map, request, i, number);
    }
    free(image);
    return status;
}

int replica_look_up_hash(struct replica *replica, const struct map *map,
                         const struct map_request *request, struct error *error)
{
    uint64_t image_bytes = map->layout.index_bytes + map_bytes(map) * (1 + map->layout.copies);

    if (request->count > 1 &&
        image_bytes <= (uint64_t)request->count * TRANSFERS_A_KEY * LINK_TRANSFER_WORTH_BYTES)
        return look_up_in_image(replica, map, request, error);
    return look_up_each(replica, map, request, error);
}
