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
    unsigned steps;     /* for this key, in all its walks */
    uint32_t tag;       /* of the node that was found */
    int32_t result; /* the node's number, -ENOENT, or -EBUSY if the chain changed under the walk */
};

static uint64_t index_in_link(const struct walk *walk)
{
    return walk->view.map->layout.index_offset - walk->replica->maps->host_bytes;
}

static int read_index(const struct walk *walk, uint64_t at, void *to, size_t size,
                      struct error *error)
{
    return link_read(&walk->replica->link, index_in_link(walk) + at, to, size, walk->key_bytes,
                     error);
}

static uint64_t node_at(const struct walk *walk, uint32_t number)
{
    return walk->view.shape.nodes_at + (uint64_t)number * walk->view.shape.node_bytes;
}

static bool holds_key(const struct walk *walk, const struct node_copy *node)
{
    for (uint32_t i = 0; i < walk->view.shape.key_words; i++)
        if (node->key[i].bits != walk->key.words[i])
            return false;
    return node->key[0].tag;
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
    struct node_copy node = {0};
    uint32_t link = 0;
    int status = read_index(walk, shape->buckets_at + walk->key.bucket * sizeof link, &link,
                            sizeof link, error);

    walk->result = -EBUSY;
    for (; !status && walk->steps < HASH_MAX_STEPS; walk->steps++) {
        uint32_t number = (link & ~HASH_LINK_FROZEN) - 1;

        if (number >= shape->node_count) {
            walk->result = -ENOENT;
            break;
        }
        status = read_index(walk, node_at(walk, number), &node, shape->node_bytes, error);
        if (key_in(walk, &node).bucket != walk->key.bucket)
            break;
        if (holds_key(walk, &node)) {
            walk->tag = node.key[0].tag;
            walk->result = (int32_t)number;
            break;
        }
        link = node.next;
    }
    return status;
}

/* The host holds no pin, so the node may have been deleted, and reused, since it was found. If it
 * has the same tag after the value was read, it was not. */
static int read_found_value(struct walk *walk, void *value, struct error *error)
{
    const struct map *map = walk->view.map;
    struct node_copy node = {0};
    struct value_read read = {
        .start = (uint64_t)walk->result * map->value_size,
        .size = map->value_size,
        .to = value,
        .one_key = walk->key_bytes,
        .then = {index_in_link(walk) + node_at(walk, walk->result), walk->view.shape.node_bytes, 1,
                 0},
        .then_to = &node,
    };
    int status = replica_read_values(walk->replica, map, &read, error);

    if (!holds_key(walk, &node) || node.key[0].tag != walk->tag)
        walk->result = -EBUSY;
    return status;
}

static int search(struct walk *walk, void *value, struct error *error)
{
    /* A reused node can also lead a walk past the key, so there a miss must repeat. */
    unsigned misses_wanted = hash_is_pinned(walk->view.map) ? 2 : 1;
    int status = 0;

    for (unsigned i = 0; !status && walk->result < 0 && misses_wanted && i < MAX_WALKS; i++) {
        status = walk_chain(walk, error);
        if (!status && walk->result >= 0)
            status = read_found_value(walk, value, error);
        misses_wanted -= walk->result == -ENOENT;
    }
    if (status || walk->result >= 0 || !misses_wanted)
        return status;
    return error_set(error, EBUSY, "map '%s' kept changing under the lookup; try again",
                     walk->view.map->name);
}

/* Those who watch a key ask again and again, and it is then where it was. */
static int look_up(struct walk *walk, void *value, struct error *error)
{
    const struct map *map = walk->view.map;
    uint64_t hash = hash_bytes(HASH_SEED + map->layout.offset, walk->key.words, map->key_size);
    uint32_t key_hash = random_next(&hash);
    struct node_hint *hint = &walk->replica->hints[key_hash % NODE_HINTS];
    int status = 0;

    walk->steps = 0;
    walk->result = -ENOENT;
    if (hint->tag && hint->key_hash == key_hash && hint->number < walk->view.shape.node_count) {
        walk->result = (int32_t)hint->number;
        walk->tag = hint->tag;
        status = read_found_value(walk, value, error);
    }
    if (!status)
        status = search(walk, value, error);
    if (!status)
        *hint = (struct node_hint){key_hash, walk->result, walk->result < 0 ? 0 : walk->tag};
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

/* A node that was deleted while the values were read may have been reused, and its value with it.
 */
int replica_drop_reused_nodes(struct replica *replica, const struct map *map, uint8_t *primary,
                              struct error *error)
{
    struct hash_view view = hash_view_of(map, primary);
    size_t node_bytes = view.shape.node_bytes, bytes = node_bytes * view.shape.node_count;
    uint8_t *later = malloc(bytes);

    if (!later)
        return error_no_memory(error);
    int status = replica_read_bytes(replica, map->layout.index_offset + view.shape.nodes_at, later,
                                    bytes, error);

    for (uint32_t number = 0; !status && number < view.shape.node_count; number++) {
        struct hash_node *node = hash_follow(&view, number + 1);

        if (node->key[0].tag && memcmp(node->key, later + number * node_bytes + sizeof *node,
                                       node_bytes - sizeof *node) != 0)
            node->key[0].tag = 0;
    }
    free(later);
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
