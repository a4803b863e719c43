/* What must hold of a hash map that nobody is using. */
#pragma once

#include "support/test.h"

#include "abi/hash_chain.h"

/* Returns the number of entries. */
static inline uint32_t audit_hash(const struct hash_view *view)
{
    const struct hash_header *header = hash_header_of(view);
    struct hash_cursor cursor = {0};
    uint8_t key[HASH_MAX_KEY_BYTES];
    uint32_t entries = 0, linked = 0, live = 0, taken = 0;

    for (int32_t number; (number = hash_next(view, &cursor, key)) >= 0; entries++)
        assert_int_equal(hash_find(view, key), number);
    for (uint32_t bucket = 0; !(bucket >> view->shape.bucket_bits); bucket++) {
        for (const struct hash_node *node = hash_follow(view, *hash_bucket(view, bucket)); node;
             node = hash_follow(view, node->next)) {
            assert_int_equal(node->state & (HASH_TAKEN | HASH_RETIRED), HASH_TAKEN);
            assert_in_range(++linked, 1, view->shape.node_count);
            live += node->key[0].tag != 0;
        }
    }
    for (uint32_t link = 1; link <= view->shape.node_count; link++) {
        const struct hash_node *node = hash_follow(view, link);

        taken += (node->state & (HASH_TAKEN | HASH_RETIRED)) == HASH_TAKEN;
        if (node->state & HASH_RETIRED)
            assert_true(node->next & HASH_LINK_FROZEN);
    }
    for (unsigned shard = 0; shard <= HASH_GPU_SHARDS; shard++)
        assert_int_equal(header->pins[shard].by_parity[0] | header->pins[shard].by_parity[1], 0);
    assert_int_equal(live, entries); /* no key is there twice */
    assert_int_equal(taken, linked); /* no node is lost */
    assert_true(linked == live || map_is_in_host_memory(view->map));
    assert_int_equal(hash_tally(view), entries);
    assert_int_equal(hash_count(view), entries);
    assert_in_range(entries, 0, view->map->max_entries);
    return entries;
}
