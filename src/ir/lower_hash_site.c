/* Addresses and accesses in a hash map's index. */
#include "base/util.h"
#include "ir/lower_hash.h"

struct hash_site hash_site_of(struct lowering *lowering, const struct map *map)
{
    return (struct hash_site){lowering, &lowering->builder, map, .shape = hash_shape_of(map)};
}

static struct ir_operand read_word(struct lowering *lowering, struct place key, uint32_t size)
{
    struct ir_builder *builder = &lowering->builder;

    if (size != 3)
        return lower_load(lowering, key, size).low;

    struct ir_operand low = lower_load(lowering, key, 2).low;
    key.skip += 2;
    return ir_binary(builder, IR_OR, low,
                     ir_with(builder, IR_SHL, lower_load(lowering, key, 1).low, 16));
}

void hash_site_read_key(struct hash_site *site, struct place key)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand hash = ir_constant(0);

    for (uint32_t i = site->shape.key_words; i--;) {
        struct place word = key;

        word.skip += 4 * i;
        site->key[i] = read_word(site->lowering, word, min_u64(site->map->key_size - 4 * i, 4));
        hash = ir_binary(builder, IR_XOR, hash, ir_with(builder, IR_SHR, hash, HASH_FOLD_SHIFT));
        hash =
            ir_with(builder, IR_MUL, ir_binary(builder, IR_ADD, hash, site->key[i]), HASH_GOLDEN);
    }
    struct ir_operand bucket = ir_with(builder, IR_SHR, hash, 32 - site->shape.bucket_bits);
    site->bucket = ir_with(builder, IR_ADD, ir_with(builder, IR_MUL, bucket, sizeof(uint32_t)),
                           site->map->layout.index_offset + site->shape.buckets_at);
}

static struct ir_insn access_of(const struct hash_site *site, enum ir_op op, unsigned size,
                                struct ir_wide data, struct ir_operand unless)
{
    struct ir_insn access = {op, .space = lower_space_of(site->map), .size = size};

    access.src[IR_UNLESS] = unless;
    access.src[IR_DATA_LOW] = data.low;
    access.src[IR_DATA_HIGH] = data.high;
    return access;
}

struct ir_wide hash_site_load(const struct hash_site *site, struct ir_operand address,
                              unsigned size, struct ir_operand unless)
{
    return lower_access(site->lowering, access_of(site, IR_LOAD, size, ir_wide_constant(0), unless),
                        address, true);
}

void hash_site_store(const struct hash_site *site, struct ir_operand address, unsigned size,
                     struct ir_wide data)
{
    lower_access(site->lowering, access_of(site, IR_STORE, size, data, ir_constant(0)), address,
                 false);
}

struct ir_wide hash_site_atomic(const struct hash_site *site, enum ebpf_atomic_op op,
                                struct ir_operand address, unsigned size, struct ir_wide data,
                                struct ir_operand unless)
{
    struct ir_insn access = access_of(site, IR_ATOMIC, size, data, unless);

    access.detail = op;
    return lower_access(site->lowering, access, address, true);
}

struct ir_operand hash_site_swap_if(const struct hash_site *site, struct ir_operand address,
                                    struct ir_operand expected, struct ir_operand data,
                                    struct ir_operand unless)
{
    struct ir_insn access = access_of(site, IR_ATOMIC, 4, ir_widen(data), unless);

    access.detail = EBPF_ATOMIC_CMPXCHG;
    access.src[IR_EXPECTED_LOW] = expected;

    struct ir_operand old = lower_access(site->lowering, access, address, true).low;
    return ir_binary(site->builder, IR_OR, ir_binary(site->builder, IR_XOR, old, expected), unless);
}

void hash_site_fence(const struct hash_site *site)
{
    enum ir_fence scope = map_is_in_host_memory(site->map) ? IR_FOR_SYSTEM : IR_FOR_DEVICE;

    ir_emit(site->builder, (struct ir_insn){IR_FENCE, .detail = scope});
}

static struct ir_operand in_array(const struct hash_site *site, struct ir_operand link,
                                  uint32_t start, uint32_t stride)
{
    return ir_with(site->builder, IR_ADD, ir_with(site->builder, IR_MUL, link, stride),
                   start - stride);
}

struct ir_operand hash_site_in_node(const struct hash_site *site, struct ir_operand link,
                                    uint32_t offset)
{
    return in_array(site, link, site->map->layout.index_offset + site->shape.nodes_at + offset,
                    site->shape.node_bytes);
}

struct ir_operand hash_site_key_word(const struct hash_site *site, struct ir_operand link,
                                     uint32_t index)
{
    return hash_site_in_node(
        site, link, offsetof(struct hash_node, key) + index * sizeof(struct hash_key_word));
}

struct ir_operand hash_site_value(const struct hash_site *site, struct ir_operand link)
{
    return in_array(site, link, site->map->layout.offset, site->map->value_size);
}

struct ir_test hash_site_leads_on(const struct hash_site *site, struct ir_operand link)
{
    return ir_test(ir_with(site->builder, IR_SUB, link, 1), IR_LT,
                   ir_constant(site->shape.node_count));
}

static struct ir_wide times_lanes(struct ir_builder *builder, uint64_t amount,
                                  struct ir_operand lanes)
{
    return ir_arithmetic(builder, EBPF_MUL, true, ir_widen(ir_unary(builder, IR_POPCOUNT, lanes)),
                         ir_wide_constant(amount));
}

struct ir_wide hash_site_count_lanes(const struct hash_site *site, struct ir_operand address,
                                     unsigned size, uint64_t amount)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand lanes = address.is_value
                                  ? ir_unary(builder, IR_MATCH, address)
                                  : ir_compute(builder, (struct ir_insn){.op = IR_BALLOT});
    struct ir_operand above =
        ir_binary(builder, IR_AND, lanes, ir_special(builder, IR_LANES_ABOVE, 0));
    struct ir_wide old = hash_site_atomic(site, EBPF_ATOMIC_ADD, address, size,
                                          times_lanes(builder, amount, lanes), above);
    struct ir_operand highest = ir_unary(builder, IR_HIGHEST_BIT, lanes);
    struct ir_operand below =
        ir_binary(builder, IR_AND, lanes, ir_special(builder, IR_LANES_BELOW, 0));

    old.low = ir_binary(builder, IR_SHUFFLE, old.low, highest);
    old.high = ir_binary(builder, IR_SHUFFLE, old.high, highest);
    return ir_arithmetic(builder, EBPF_ADD, true, old, times_lanes(builder, amount, below));
}

struct ir_wide hash_site_tally(const struct hash_site *site, uint64_t amount)
{
    return hash_site_count_lanes(site, HASH_HEADER_FIELD(site, sides[HASH_GPU].tally), 8, amount);
}

struct ir_operand hash_site_peers(const struct hash_site *site, struct ir_operand also)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand peers = ir_compute(builder, (struct ir_insn){.op = IR_BALLOT});

    for (uint32_t i = 0; i <= site->shape.key_words; i++) {
        struct ir_operand word = i ? site->key[i - 1] : also;

        if (word.is_value)
            peers = ir_binary(builder, IR_AND, peers, ir_unary(builder, IR_MATCH, word));
    }
    return peers;
}

struct ir_operand hash_lowest_lane(struct ir_builder *builder, struct ir_operand lanes)
{
    struct ir_operand negated = ir_binary(builder, IR_SUB, ir_constant(0), lanes);

    return ir_unary(builder, IR_HIGHEST_BIT, ir_binary(builder, IR_AND, lanes, negated));
}
