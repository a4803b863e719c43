/* Hash maps: the index that leads from a key to the number of its value, and the operations on the
 * CPU. ir/lower_hash*.c does the same on the GPU; docs/hash-maps.md explains the protocol.
 *
 * The index is struct hash_header, the buckets' links, the nodes, and room for the host's requests.
 * Node n owns value n. Zeroed memory is an empty map. */
#pragma once

#include "abi/map.h"

enum {
    HASH_MAX_KEY_BYTES = 64,
    HASH_MAX_KEY_WORDS = HASH_MAX_KEY_BYTES / 4,
    /* What makes every operation end. An update that meets one of these fails with -EBUSY. */
    HASH_MAX_STEPS = 4096, /* along a chain */
    HASH_MAX_ROUNDS = 1024,
    HASH_MAX_NODE_TRIES = 256,
    /* A map that is seen full this often counts as full, even though entries come and go. */
    HASH_FULL_SIGHTINGS = 16,
    HASH_GPU_SHARDS = 8,
};

/* BPF_ANY, BPF_NOEXIST and BPF_EXIST. */
enum hash_update_flags { HASH_ANY, HASH_IF_NEW, HASH_IF_PRESENT };

/* A link is 0, or a node's number plus 1. With this bit, a node's next link no longer changes. */
#define HASH_LINK_FROZEN UINT32_C(0x80000000)

/* The low bits of a node's state. The rest counts the times that it was taken, or in a retired
 * node of a pinned map, is the epoch in which it left its chain. */
enum {
    HASH_TAKEN = 1,
    HASH_SEALED = 2, /* it has been in a chain since it was taken; not kept up in pinned maps */
    HASH_RETIRED = 4,
    HASH_STATE_STEP = 8, /* of the count, and of the epoch */
    HASH_GRACE_EPOCHS = 3,
};

struct hash_node {
    uint32_t next, state;
    /* A tag is the state that the node was taken with, so that a reader can tell words that are
     * stale in its cache. Deleting the entry clears the first tag. */
    struct hash_key_word {
        uint32_t bits, tag;
    } key[];
};

/* Atomics of the CPU and of the GPU do not exclude each other, so each counts in its own words. */
enum hash_side { HASH_GPU, HASH_CPU, HASH_SIDES };

/* Units of a tally. Summed over the sides, the low word bounds the entries from above, and the high
 * word tells how many of those are being inserted or deleted. */
#define HASH_HELD UINT64_C(1)
#define HASH_IN_DOUBT (UINT64_C(1) << 32)

struct hash_header {
    _Alignas(8) uint32_t epoch;
    uint8_t rest_of_line[124];
    struct hash_counts {
        uint64_t tally;
        uint32_t serial; /* of searches for a free node */
        uint8_t rest_of_line[116];
    } sides[HASH_SIDES];
    struct hash_pins {
        uint32_t by_parity[2]; /* of the epoch that the thread saw */
        uint8_t rest_of_line[120];
    } pins[HASH_GPU_SHARDS + 1]; /* the last is the CPU's */
};

/* Distances are from the start of the index. */
struct hash_shape {
    uint32_t key_words;
    uint32_t bucket_bits, buckets_at;
    uint32_t node_count, node_bytes, nodes_at;
    uint32_t request_count, request_bytes, requests_at; /* see abi/hash_request.h */
};

/* Whether threads announce that they use the map, so that deleted nodes can be reused without the
 * host. Such a map must have no copies. */
static inline bool hash_is_pinned(const struct map *map)
{
    return map->deleted_from || map_is_in_host_memory(map);
}

/* For map_set_lay_out, once the maps are planned. Refuses bad sizes of key, value or map. */
int hash_measure(const struct map *map, uint32_t *value_count, uint32_t *index_bytes,
                 struct error *error);

/* Of a map that hash_measure accepts. */
struct hash_shape hash_shape_of(const struct map *map);

/* A key's hash takes in its words from the last to the first; its high bits are the bucket.
 * The golden ratio spreads consecutive numbers evenly. */
#define HASH_GOLDEN UINT32_C(0x9e3779b1)
enum { HASH_FOLD_SHIFT = 15 };

/* The search for a free node tries a series of picks, each scaled to the number of nodes. */
#define HASH_PICK_FACTOR UINT32_C(0x2c9277b5)
#define HASH_PICK_ADDEND UINT32_C(0xac564b05)

/* A map that the CPU can address: in host memory, or an image of a device map. Whatever the bytes
 * are, every operation ends and stays within the map. Any threads and processes may share a pinned
 * map; another may have many readers or one writer. */
struct hash_view {
    const struct map *map;
    struct hash_shape shape;
    uint8_t *index, *values;
};

/* memory is where offset 0 of map memory is, aligned to 8. Only the functions that take a pin,
 * update or delete write to it. */
struct hash_view hash_view_of(const struct map *map, const void *memory);

static inline uint8_t *hash_value(const struct hash_view *view, uint32_t number)
{
    return view->values + (size_t)number * view->map->value_size;
}

/* On a map that others may change, bracket the operations below, and all use of the values that
 * they find, with these. Keep it short: meanwhile no deleted node is reused. Pins may nest. */
uint32_t hash_pin(const struct hash_view *view);
void hash_unpin(const struct hash_view *view, uint32_t pin);

/* The number of the key's value, or -ENOENT. */
int32_t hash_find(const struct hash_view *view, const void *key);

/* 0, -EINVAL, -EEXIST or -ENOENT as in Linux; -E2BIG if the map is full, or -EBUSY. For a probe,
 * the caller counts the last two as LOSS_FULL. A present value is overwritten in place. */
int hash_update(const struct hash_view *view, const void *key, const void *value, uint64_t flags);

static inline bool hash_status_is_loss(int status)
{
    return status == -E2BIG || status == -EBUSY;
}

/* 0 or -ENOENT. */
int hash_delete(const struct hash_view *view, const void *key);

/* At most max_entries; exact while nothing changes the map. */
uint32_t hash_count(const struct hash_view *view);

/* Zero it to start. */
struct hash_cursor {
    bool started;
    uint8_t last[HASH_MAX_KEY_BYTES];
};

/* Copies out the next key and returns the number of its value, or -ENOENT at the end. An image
 * gives no key twice, even a torn one, and at most layout.value_count keys. */
int32_t hash_next(const struct hash_view *view, struct hash_cursor *cursor, void *key);

/* As BPF_MAP_GET_NEXT_KEY: the first key if key is NULL. After a key that is absent it goes on
 * from where that was, so deleting while iterating misses nothing. Returns as hash_next does. */
int32_t hash_next_key(const struct hash_view *view, const void *key, void *next_key);
