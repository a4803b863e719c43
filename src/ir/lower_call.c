#include "ir/lower_call.h"

#include "base/util.h"

enum { WIDEST_STORE = 16, ROUND_BYTES = 64 };

static void copy_widest(struct lowering *lowering, struct place to, struct place from)
{
    struct ir_insn store = {IR_STORE, .space = lower_space_at(lowering, to), .size = WIDEST_STORE,
                            .offset = to.skip};

    for (unsigned i = 0; i < 4; i += 2, from.skip += 8) {
        struct ir_wide half = lower_load(lowering, from, 8);

        store.src[IR_DATA_LOW + i] = half.low;
        store.src[IR_DATA_HIGH + i] = half.high;
    }
    store.src[IR_UNLESS] = to.unless;
    lower_access(lowering, store, to.address.low, false);
}

static void copy_in_line(struct lowering *lowering, struct place to, struct place from,
                         uint32_t size)
{
    while (size) {
        unsigned piece = to.facts->alignment;

        while (piece > size || to.skip % piece)
            piece /= 2;
        if (piece == WIDEST_STORE)
            copy_widest(lowering, to, from);
        else
            lower_store(lowering, to, piece, lower_load(lowering, from, piece));
        to.skip += piece;
        from.skip += piece;
        size -= piece;
    }
}

static void copy_rounds(struct lowering *lowering, struct place to, struct place from,
                        uint32_t rounds)
{
    struct ir_builder *builder = &lowering->builder;
    struct ir_loop loop = ir_loop(builder, rounds);
    struct ir_operand done = ir_with(builder, IR_MUL, loop.round, ROUND_BYTES);

    ir_loop_while(builder, &loop, ir_test(to.unless, IR_EQ, ir_constant(0)));
    to.unless = from.unless = ir_constant(0);
    to.address.low = ir_binary(builder, IR_ADD, to.address.low, done);
    from.address.low = ir_binary(builder, IR_ADD, from.address.low, done);
    copy_in_line(lowering, to, from, ROUND_BYTES);
    ir_end_loop(builder, &loop);
}

void lower_copy(struct lowering *lowering, struct place to, struct place from, uint32_t size)
{
    struct pointer_facts off_stack = {.maps = from.facts->maps, .alignment = from.facts->alignment};

    from.unless = to.unless;
    /* So much cannot come from the stack, whose words a loop could not index. */
    if (size > EBPF_FRAME_BYTES) {
        uint32_t whole = size - size % ROUND_BYTES;

        from.facts = &off_stack;
        copy_rounds(lowering, to, from, whole / ROUND_BYTES);
        to.skip += whole;
        from.skip += whole;
        size -= whole;
    }
    copy_in_line(lowering, to, from, size);
}

void lower_count_loss(struct lowering *lowering, const struct map *map, enum map_loss loss,
                      struct ir_operand unless)
{
    struct ir_builder *builder = &lowering->builder;
    const struct map *losses = map_set_find_own(lowering->maps, ROLE_LOSSES);

    if (!losses || (!unless.is_value && unless.bits))
        return;
    uint32_t count_at = losses->layout.offset +
                        (map - lowering->maps->maps) * sizeof(struct map_losses) +
                        loss * sizeof(uint64_t);
    struct ir_branch lost = ir_if_rarely(builder, ir_test(unless, IR_EQ, ir_constant(0)));
    struct ir_operand lanes = ir_compute(builder, (struct ir_insn){.op = IR_BALLOT});
    struct ir_insn add = {IR_ATOMIC, EBPF_ATOMIC_ADD, IR_MAPS, .size = sizeof(uint64_t)};

    add.src[IR_UNLESS] = ir_binary(builder, IR_AND, lanes, ir_special(builder, IR_LANES_ABOVE, 0));
    add.src[IR_DATA_LOW] = ir_unary(builder, IR_POPCOUNT, lanes);
    lower_access(lowering, add, lower_in_copy(builder, &losses->layout, ir_constant(count_at)),
                 false);
    ir_end_if(builder, &lost);
}

struct ir_wide lower_read_header(struct lowering *lowering, uint32_t offset, unsigned size,
                                 enum ir_load freshness)
{
    return lower_access(lowering, (struct ir_insn){IR_LOAD, freshness, IR_MAPS, .size = size},
                        ir_constant(lowering->maps->header_offset + offset), true);
}
