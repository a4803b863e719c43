/* The parts of a hash map's index, for the operations on the CPU. */
#pragma once

#include "abi/hash.h"

struct hash_key {
    uint32_t words[HASH_MAX_KEY_WORDS]; /* padded with zeroes */
    uint32_t bucket;
};

struct hash_key hash_key_of(const struct hash_view *view, const void *bytes);

/* Searches the chain that starts with a link. Gives the number of the key's node, -ENOENT, or
 * -EBUSY if the chain is too long. */
int32_t hash_search(const struct hash_view *view, uint32_t link, const struct hash_key *key);

static inline struct hash_header *hash_header_of(const struct hash_view *view)
{
    return (struct hash_header *)view->index;
}

static inline uint32_t *hash_bucket(const struct hash_view *view, uint32_t bucket)
{
    return (uint32_t *)(view->index + view->shape.buckets_at) + bucket;
}

/* NULL at the end of a chain, and for a link that leads out of the map. */
static inline struct hash_node *hash_follow(const struct hash_view *view, uint32_t link)
{
    uint32_t number = (link & ~HASH_LINK_FROZEN) - 1;

    if (number >= view->shape.node_count)
        return NULL;
    return (struct hash_node *)(view->index + view->shape.nodes_at +
                                (size_t)number * view->shape.node_bytes);
}

static inline uint32_t hash_load(const uint32_t *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static inline uint64_t hash_tally(const struct hash_view *view)
{
    const struct hash_counts *sides = hash_header_of(view)->sides;

    return __atomic_load_n(&sides[HASH_GPU].tally, __ATOMIC_SEQ_CST) +
           __atomic_load_n(&sides[HASH_CPU].tally, __ATOMIC_SEQ_CST);
}

/* The entries that a tally is sure of. It is negative while many threads delete one entry. */
static inline int32_t hash_certain_entries(uint64_t tally)
{
    return (int32_t)(uint32_t)(tally - (tally >> 32));
}
