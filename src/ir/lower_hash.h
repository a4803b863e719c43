/* The operations of a hash map on the GPU, for probes and for the service kernel.
 * They follow abi/hash_change.c step by step. Nodes are named by links, so 0 is none. */
#pragma once

#include "abi/hash.h"
#include "ir/lower_call.h"

/* One map, and the key that each lane has for it. */
struct hash_site {
    struct lowering *lowering;
    struct ir_builder *builder;
    const struct map *map;
    struct hash_shape shape;
    struct ir_operand key[HASH_MAX_KEY_WORDS];
    struct ir_operand bucket; /* its offset in map memory */
};

struct hash_site hash_site_of(struct lowering *lowering, const struct map *map);
void hash_site_read_key(struct hash_site *site, struct place key);

/* Fresh accesses to the index, in the lanes where unless is 0. An atomic gives the old word. */
struct ir_wide hash_site_load(const struct hash_site *site, struct ir_operand address,
                              unsigned size, struct ir_operand unless);
void hash_site_store(const struct hash_site *site, struct ir_operand address, unsigned size,
                     struct ir_wide data);
struct ir_wide hash_site_atomic(const struct hash_site *site, enum ebpf_atomic_op op,
                                struct ir_operand address, unsigned size, struct ir_wide data,
                                struct ir_operand unless);
/* Gives 0 where it stored. */
struct ir_operand hash_site_swap_if(const struct hash_site *site, struct ir_operand address,
                                    struct ir_operand expected, struct ir_operand data,
                                    struct ir_operand unless);
void hash_site_fence(const struct hash_site *site);

#define HASH_HEADER_FIELD(site, field) \
    ir_constant((site)->map->layout.index_offset + offsetof(struct hash_header, field))
#define HASH_NODE_FIELD(site, link, field) \
    hash_site_in_node(site, link, offsetof(struct hash_node, field))

struct ir_operand hash_site_in_node(const struct hash_site *site, struct ir_operand link,
                                    uint32_t offset);
struct ir_operand hash_site_key_word(const struct hash_site *site, struct ir_operand link,
                                     uint32_t index);
struct ir_operand hash_site_value(const struct hash_site *site, struct ir_operand link);
/* Whether a link, which must not be frozen, leads to a node. */
struct ir_test hash_site_leads_on(const struct hash_site *site, struct ir_operand link);

/* Adds amount to a counter once for each enabled lane, in one access. Gives what each lane would
 * have read if they had taken turns. */
struct ir_wide hash_site_count_lanes(const struct hash_site *site, struct ir_operand address,
                                     unsigned size, uint64_t amount);
/* The same, on the GPU's side of the tally. */
struct ir_wide hash_site_tally(const struct hash_site *site, uint64_t amount);

/* The enabled lanes that have this lane's key and the same also. */
struct ir_operand hash_site_peers(const struct hash_site *site, struct ir_operand also);
struct ir_operand hash_lowest_lane(struct ir_builder *builder, struct ir_operand lanes);

static inline struct ir_test ir_is_zero(struct ir_operand operand)
{
    return ir_test(operand, IR_EQ, ir_constant(0));
}

static inline struct ir_test ir_is_not_zero(struct ir_operand operand)
{
    return ir_test(operand, IR_NE, ir_constant(0));
}

/* The operations below need the pin, if the map has them. Each lane takes it at its first call and
 * keeps it to the end of the probe, in lowering->hash_pins. */
void hash_site_pin(const struct hash_site *site);
/* What lower_hash_begin does for each call. */
void lower_hash_use(struct lowering *lowering, const struct map *map, bool changes);

struct hash_search {
    struct ir_operand found;
    struct ir_operand rest; /* leads on if the chain was too long to search */
};

struct hash_search hash_site_search(const struct hash_site *site, struct ir_operand head);
/* A search from the bucket. The second tries the SM's cache first, where that is sound. */
struct ir_operand hash_site_find(const struct hash_site *site);
struct ir_operand hash_site_find_quickly(const struct hash_site *site);

/* Gives a negative errno, 0 for a new entry, or the link of an entry that it overwrote. */
struct ir_operand hash_site_update(const struct hash_site *site, struct place value,
                                   struct ir_operand flags);
/* Gives the link of the entry that it deleted, or 0. */
struct ir_operand hash_site_delete(const struct hash_site *site);
/* Takes the deleted nodes out of the bucket's chain. */
void hash_site_sweep(const struct hash_site *site);
