/* Reading a hash map on the CPU. */
#include <string.h>

#include "abi/hash_chain.h"
#include "base/util.h"

struct hash_view hash_view_of(const struct map *map, const void *memory)
{
    uint8_t *start = (uint8_t *)memory;

    return (struct hash_view){map, hash_shape_of(map), start + map->layout.index_offset,
                              start + map->layout.offset};
}

struct hash_key hash_key_of(const struct hash_view *view, const void *bytes)
{
    struct hash_key key = {0};
    uint32_t hash = 0;

    memcpy(key.words, bytes, view->map->key_size);
    for (uint32_t i = view->shape.key_words; i--;)
        hash = ((hash ^ hash >> HASH_FOLD_SHIFT) + key.words[i]) * HASH_GOLDEN;
    key.bucket = hash >> (32 - view->shape.bucket_bits);
    return key;
}

static bool holds(const struct hash_view *view, const struct hash_node *node,
                  const struct hash_key *key)
{
    for (uint32_t i = 0; i < view->shape.key_words; i++)
        if (hash_load(&node->key[i].bits) != key->words[i])
            return false;
    return hash_load(&node->key[0].tag);
}

int32_t hash_search(const struct hash_view *view, uint32_t link, const struct hash_key *key)
{
    for (unsigned step = 0; step < HASH_MAX_STEPS; step++) {
        const struct hash_node *node = hash_follow(view, link);

        if (!node)
            return -ENOENT;
        if (holds(view, node, key))
            return (int32_t)(link & ~HASH_LINK_FROZEN) - 1;
        link = hash_load(&node->next);
    }
    return -EBUSY;
}

int32_t hash_find(const struct hash_view *view, const void *key)
{
    struct hash_key wanted = hash_key_of(view, key);
    int32_t number = hash_search(view, hash_load(hash_bucket(view, wanted.bucket)), &wanted);

    return number < 0 ? -ENOENT : number;
}

uint32_t hash_count(const struct hash_view *view)
{
    int32_t entries = hash_certain_entries(hash_tally(view));

    return entries < 0 ? 0 : min_u64(entries, view->map->max_entries);
}

static struct hash_key key_in(const struct hash_view *view, const struct hash_node *node)
{
    uint32_t words[HASH_MAX_KEY_WORDS];

    for (uint32_t i = 0; i < view->shape.key_words; i++)
        words[i] = hash_load(&node->key[i].bits);
    return hash_key_of(view, words);
}

static bool precedes(const struct hash_key *a, const struct hash_key *b)
{
    return memcmp(a->words, b->words, sizeof a->words) < 0;
}

/* The bucket's least key that is above after, if that is given. */
static int32_t least_in_bucket(const struct hash_view *view, uint32_t bucket,
                               const struct hash_key *after, struct hash_key *least)
{
    uint32_t link = hash_load(hash_bucket(view, bucket));
    int32_t number = -ENOENT;

    for (unsigned step = 0; step < HASH_MAX_STEPS; step++) {
        const struct hash_node *node = hash_follow(view, link);

        if (!node)
            break;
        struct hash_key key = key_in(view, node);

        /* In a torn image a link can lead to a node that has moved to another chain. */
        if (key.bucket != bucket)
            break;
        if (hash_load(&node->key[0].tag) && (!after || precedes(after, &key)) &&
            (number < 0 || precedes(&key, least))) {
            *least = key;
            number = (int32_t)(link & ~HASH_LINK_FROZEN) - 1;
        }
        link = hash_load(&node->next);
    }
    return number;
}

/* Keys come by bucket and then by their bytes, an order that no change to the map disturbs. */
int32_t hash_next_key(const struct hash_view *view, const void *key, void *next_key)
{
    struct hash_key start = key ? hash_key_of(view, key) : (struct hash_key){0}, next;

    for (uint32_t bucket = start.bucket; !(bucket >> view->shape.bucket_bits); bucket++) {
        int32_t number =
            least_in_bucket(view, bucket, key && bucket == start.bucket ? &start : NULL, &next);

        if (number >= 0) {
            memcpy(next_key, next.words, view->map->key_size);
            return number;
        }
    }
    return -ENOENT;
}

int32_t hash_next(const struct hash_view *view, struct hash_cursor *cursor, void *key)
{
    int32_t number = hash_next_key(view, cursor->started ? cursor->last : NULL, cursor->last);

    if (number >= 0) {
        cursor->started = true;
        memcpy(key, cursor->last, view->map->key_size);
    }
    return number;
}
