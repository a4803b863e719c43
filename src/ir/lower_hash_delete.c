/* Deleting from a hash map, and the pins that keep a deleted node from being reused too soon. */
#include "abi/helper.h"
#include "ir/lower_hash.h"

static struct ir_operand load(const struct hash_site *site, struct ir_operand address)
{
    return hash_site_load(site, address, 4, ir_constant(0)).low;
}

static struct ir_operand first_tag(const struct hash_site *site, struct ir_operand link)
{
    return HASH_NODE_FIELD(site, link, key[0].tag);
}

static void retire(const struct hash_site *site, struct ir_operand link)
{
    struct ir_operand state = HASH_NODE_FIELD(site, link, state);

    /* Without pins the count in the state must go on, and the seal may be on its way. */
    if (!hash_is_pinned(site->map)) {
        hash_site_atomic(site, EBPF_ATOMIC_OR, state, 4, ir_wide_constant(HASH_RETIRED),
                         ir_constant(0));
        return;
    }
    struct ir_operand epoch = load(site, HASH_HEADER_FIELD(site, epoch));
    hash_site_store(site, state, 4, ir_widen(ir_with(site->builder, IR_OR, epoch, HASH_RETIRED)));
}

static void unlink_node(const struct hash_site *site, struct ir_operand place,
                        struct ir_operand link)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand always = ir_constant(0);
    struct ir_wide next = hash_site_atomic(site, EBPF_ATOMIC_OR, HASH_NODE_FIELD(site, link, next),
                                           4, ir_wide_constant(HASH_LINK_FROZEN), always);
    struct ir_operand failed = hash_site_swap_if(
        site, place, link, ir_with(builder, IR_AND, next.low, ~HASH_LINK_FROZEN), always);
    struct ir_branch unlinked = ir_if(builder, ir_is_zero(failed));

    retire(site, link);
    ir_end_if(builder, &unlinked);
}

void hash_site_sweep(const struct hash_site *site)
{
    struct ir_builder *builder = site->builder;
    struct ir_variable places = ir_variable(builder, site->bucket);
    struct ir_loop loop = ir_loop(builder, HASH_MAX_STEPS);
    struct ir_operand place = ir_read(builder, places), link = load(site, place);
    struct ir_operand frozen = ir_with(builder, IR_AND, link, HASH_LINK_FROZEN);
    struct ir_test thawed = ir_is_zero(frozen);

    ir_loop_while(builder, &loop,
                  hash_site_leads_on(site, ir_select(builder, thawed, link, ir_constant(1))));

    struct ir_operand tag = hash_site_load(site, first_tag(site, link), 4, frozen).low;
    struct ir_operand onward =
        ir_select(builder, ir_is_zero(tag), place, HASH_NODE_FIELD(site, link, next));

    ir_assign(builder, places, ir_select(builder, thawed, onward, site->bucket));

    struct ir_branch deleted = ir_if(builder, ir_is_zero(ir_binary(builder, IR_OR, tag, frozen)));
    unlink_node(site, place, link);
    ir_end_if(builder, &deleted);
    ir_end_loop(builder, &loop);
}

struct ir_operand hash_site_delete(const struct hash_site *site)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand link = hash_site_find(site), none = ir_constant(0);
    struct ir_operand peers = ir_unary(builder, IR_MATCH, link);
    struct ir_operand below =
        ir_binary(builder, IR_AND, peers, ir_special(builder, IR_LANES_BELOW, 0));
    struct ir_variable deleted = ir_variable(builder, none);
    struct ir_branch acts =
        ir_if(builder, ir_is_not_zero(ir_select(builder, ir_is_zero(below), link, none)));

    hash_site_tally(site, HASH_IN_DOUBT);
    hash_site_fence(site);

    struct ir_wide tag = hash_site_atomic(site, EBPF_ATOMIC_XCHG, first_tag(site, link), 4,
                                          ir_wide_constant(0), none);
    struct ir_branch won = ir_if(builder, ir_is_not_zero(tag.low));

    hash_site_tally(site, -(HASH_HELD + HASH_IN_DOUBT));
    ir_assign(builder, deleted, link);
    ir_else(builder, &won);
    hash_site_tally(site, -HASH_IN_DOUBT);
    ir_end_if(builder, &won);
    /* In host memory the links belong to the side that inserts. */
    if (!map_is_in_host_memory(site->map)) {
        struct ir_branch own = ir_if(builder, ir_is_not_zero(tag.low));

        hash_site_sweep(site);
        ir_end_if(builder, &own);
    }
    ir_end_if(builder, &acts);
    return ir_read(builder, deleted);
}

static struct ir_variable pin_of(const struct hash_site *site)
{
    return (struct ir_variable){site->lowering->hash_pins[site->map - site->lowering->maps->maps]};
}

/* Where the first shard counts the pins of an epoch. */
static struct ir_operand pins_of_epoch(const struct hash_site *site, struct ir_operand epoch)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand parity = ir_with(builder, IR_AND, epoch, HASH_STATE_STEP);

    _Static_assert(HASH_STATE_STEP >> 1 == sizeof(uint32_t), "a parity shifts into an offset");
    return ir_binary(builder, IR_ADD, ir_with(builder, IR_SHR, parity, 1),
                     HASH_HEADER_FIELD(site, pins));
}

/* GPUs that share host memory keep to separate words. */
static struct ir_operand own_shard(const struct hash_site *site)
{
    struct ir_operand who = ir_special(site->builder, IR_SM, 0);

    if (map_is_in_host_memory(site->map))
        who = lower_read_header(site->lowering, offsetof(struct map_header, device_ordinal), 4,
                                IR_CACHED)
                  .low;
    return ir_with(site->builder, IR_MUL, ir_with(site->builder, IR_AND, who, HASH_GPU_SHARDS - 1),
                   sizeof(struct hash_pins));
}

void hash_site_pin(const struct hash_site *site)
{
    struct ir_builder *builder = site->builder;

    if (!hash_is_pinned(site->map))
        return;

    struct ir_branch first = ir_if_rarely(builder, ir_is_zero(ir_read(builder, pin_of(site))));
    struct ir_operand pins = pins_of_epoch(site, load(site, HASH_HEADER_FIELD(site, epoch)));
    struct ir_operand counter = ir_binary(builder, IR_ADD, pins, own_shard(site));

    hash_site_count_lanes(site, counter, 4, 1);
    ir_assign(builder, pin_of(site), counter);
    hash_site_fence(site);
    ir_end_if(builder, &first);
}

/* The epoch moves on when no thread is counted under the next one's parity. So after three moves,
 * both parities have been seen empty since a node was retired. */
static void advance_epochs(const struct hash_site *site)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand lanes = ir_compute(builder, (struct ir_insn){.op = IR_BALLOT});
    struct ir_operand idle =
        ir_binary(builder, IR_AND, lanes, ir_special(builder, IR_LANES_ABOVE, 0));

    /* In host memory the epoch belongs to the side that inserts. */
    if (map_is_in_host_memory(site->map))
        idle = ir_or_where(builder, idle,
                           ir_is_zero(load(site, HASH_HEADER_FIELD(site, sides[HASH_GPU].serial))));

    struct ir_loop loop = ir_loop(builder, HASH_GRACE_EPOCHS);
    ir_loop_while(builder, &loop, ir_is_zero(idle));

    struct ir_operand epoch = load(site, HASH_HEADER_FIELD(site, epoch));
    struct ir_operand next = ir_with(builder, IR_ADD, epoch, HASH_STATE_STEP);
    struct ir_operand pins = pins_of_epoch(site, next), held = ir_constant(0);

    for (uint32_t shard = 0; shard <= HASH_GPU_SHARDS; shard++)
        held =
            ir_binary(builder, IR_OR, held,
                      load(site, ir_with(builder, IR_ADD, pins, shard * sizeof(struct hash_pins))));
    ir_loop_while(
        builder, &loop,
        ir_is_zero(hash_site_swap_if(site, HASH_HEADER_FIELD(site, epoch), epoch, next, held)));
    ir_end_loop(builder, &loop);
}

void lower_hash_use(struct lowering *lowering, const struct map *map, bool changes)
{
    uint32_t *pin = &lowering->hash_pins[map - lowering->maps->maps];

    if (map_kind_of(map->type) != KIND_HASH || !hash_is_pinned(map))
        return;
    if (!*pin)
        *pin = ir_variable(&lowering->builder, ir_constant(0)).number;
    if (changes)
        lowering->changed_hashes |= lower_map_bit(lowering, map);
}

void lower_hash_begin(struct lowering *lowering, const struct verified_program *program)
{
    for (uint32_t i = 0; i < MAX_MAPS; i++)
        lowering->hash_pins[i] = IR_NO_VALUE;
    for (uint32_t at = 0; at < program->step_count; at++) {
        const struct verified_step *step = &program->steps[at];

        for (uint64_t rest = step->reached ? step->helper_maps : 0; rest; rest &= rest - 1)
            lower_hash_use(lowering, &lowering->maps->maps[__builtin_ctzll(rest)],
                           step->helper != HELPER_MAP_LOOKUP);
    }
}

void lower_hash_end(struct lowering *lowering)
{
    struct ir_builder *builder = &lowering->builder;

    for (uint32_t i = 0; i < lowering->maps->count; i++) {
        if (!lowering->hash_pins[i])
            continue;

        struct hash_site site = hash_site_of(lowering, &lowering->maps->maps[i]);
        struct ir_operand counter = ir_read(builder, pin_of(&site));
        struct ir_branch pinned = ir_if_rarely(builder, ir_is_not_zero(counter));

        hash_site_fence(&site);
        hash_site_count_lanes(&site, counter, 4, -UINT64_C(1));
        if (lowering->changed_hashes >> i & 1)
            advance_epochs(&site);
        ir_end_if(builder, &pinned);
    }
}
