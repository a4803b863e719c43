/* Turns branches into enabled lanes.
 *
 * Each lane keeps the number of the block that it waits at. The warp passes over the blocks in
 * order, enabling the lanes that wait at each, and repeats a loop while any waits at its header. */
#include <string.h>

#include "ir/blocks.h"

enum entrance {
    ALL_LANES,   /* no path avoids the block */
    FROM_BEFORE, /* only the block before leads here, so its test is enough */
    BY_NUMBER,
};

struct open_loop {
    uint32_t header, label;
};

/* Blocks that are reached only through a rare one, which is the first. */
struct rare_stretch {
    uint32_t last, label;
};

struct linearising {
    const block_list *blocks;
    struct ir_builder *builder;
    uint8_t *entrances;
    struct ir_operand waits_at;
    ir_insn_list insns;
    VEC(struct open_loop) loops;
    VEC(struct rare_stretch) stretches;
};

static void append(struct linearising *state, const struct ir_insn *insns, size_t count)
{
    struct ir_insn *room = vec_extend(&state->insns, count);

    state->builder->out_of_room |= !room;
    if (room && count)
        memcpy(room, insns, count * sizeof *room);
}

static void emit(struct linearising *state, struct ir_insn insn)
{
    append(state, &insn, 1);
}

static void choose_entrances(struct linearising *state)
{
    uint32_t farthest = 0;

    for (uint32_t index = 1; index < state->blocks->count; index++) {
        const struct block *block = &state->blocks->items[index], *before = block - 1;

        farthest = before->next > farthest ? before->next : farthest;
        farthest = before->target > farthest ? before->target : farthest;
        if (farthest <= index && !block->in_loop)
            state->entrances[index] = ALL_LANES;
        else if (block->predecessor_count == 1 && !before->ends_loop &&
                 (before->next == index) != (before->target == index))
            state->entrances[index] = FROM_BEFORE;
        else
            state->entrances[index] = BY_NUMBER;
    }
}

static void enable_waiting(struct linearising *state, uint32_t index)
{
    emit(state, ir_conditional(IR_ENABLE, ir_test(state->waits_at, IR_EQ, ir_constant(index))));
}

static void enter(struct linearising *state, uint32_t index)
{
    if (state->entrances[index] == ALL_LANES) {
        emit(state, (struct ir_insn){.op = IR_ENABLE_ALL});
    } else if (state->entrances[index] == BY_NUMBER) {
        enable_waiting(state, index);
    } else {
        const struct block *before = &state->blocks->items[index - 1];
        struct ir_test test = before->test;

        test.condition ^= before->next == index;
        emit(state, ir_conditional(IR_NARROW, test));
    }
}

static bool is_found_by_number(const struct linearising *state, uint32_t index)
{
    return index != BLOCK_END && state->entrances[index] == BY_NUMBER;
}

/* Outside loops an old number does no harm, since the warp never comes back to that block. */
static void record_successor(struct linearising *state, uint32_t index)
{
    const struct block *block = &state->blocks->items[index];
    struct ir_insn insn = {IR_MOV, .src = {ir_constant(block->next)}};

    if (index && !block->in_loop && !is_found_by_number(state, block->next) &&
        !is_found_by_number(state, block->target))
        return;
    if (block->next != block->target) {
        insn = ir_conditional(IR_SELECT, block->test);
        insn.src[4] = ir_constant(block->target);
        insn.src[5] = ir_constant(block->next);
    }
    insn.dst[0] = state->waits_at.bits;
    emit(state, insn);
}

/* A header's label follows its IR_ENABLE, so the lanes are enabled here before jumping back. */
static void close_loops(struct linearising *state, uint32_t index)
{
    while (state->loops.count) {
        const struct open_loop *loop = &state->loops.items[state->loops.count - 1];

        if (state->blocks->items[loop->header].loop_last != index)
            return;
        enable_waiting(state, loop->header);
        emit(state, (struct ir_insn){IR_JUMP_IF_ANY, .offset = loop->label});
        state->loops.count--;
    }
}

/* Returns false if the block begins none. A jump must not leave or enter a loop. */
static bool open_stretch(struct linearising *state, uint32_t index)
{
    const struct block *blocks = state->blocks->items;
    uint32_t end = state->blocks->count;

    if (!blocks[index].is_rare || blocks[index].in_loop || state->entrances[index] == ALL_LANES)
        return false;
    for (const struct block *before = blocks; before < blocks + index; before++) {
        end = before->next > index && before->next < end ? before->next : end;
        end = before->target > index && before->target < end ? before->target : end;
    }
    if (end < state->blocks->count && blocks[end].in_loop && blocks[end - 1].in_loop)
        return false;
    struct rare_stretch stretch = {end - 1, state->builder->label_count++};

    state->builder->out_of_room |= !vec_push(&state->stretches, stretch);
    emit(state, (struct ir_insn){IR_JUMP_IF_NONE, IR_ALWAYS_PAYS, .offset = stretch.label});
    return true;
}

static void close_stretches(struct linearising *state, uint32_t index)
{
    while (state->stretches.count &&
           state->stretches.items[state->stretches.count - 1].last == index)
        emit(state,
             (struct ir_insn){IR_LABEL,
                              .offset = state->stretches.items[--state->stretches.count].label});
}

static void emit_block(struct linearising *state, uint32_t index)
{
    const struct block *block = &state->blocks->items[index];
    struct ir_builder *builder = state->builder;
    bool may_be_idle = state->entrances[index] != ALL_LANES && !block->loop_last;
    uint32_t label = builder->label_count++;

    enter(state, index);
    may_be_idle &= !open_stretch(state, index);
    if (block->loop_last) {
        builder->out_of_room |= !vec_push(&state->loops, (struct open_loop){index, label});
        emit(state, (struct ir_insn){IR_LABEL, .offset = label});
    }
    if (may_be_idle)
        emit(state, (struct ir_insn){IR_JUMP_IF_NONE, .offset = label});
    if (block->insn_count)
        append(state, &builder->insns.items[block->first_insn], block->insn_count);
    append(state, block->copies.items, block->copies.count);
    record_successor(state, index);
    if (may_be_idle)
        emit(state, (struct ir_insn){IR_LABEL, .offset = label});
    close_loops(state, index);
    close_stretches(state, index);
}

static void emit_epilogue(struct linearising *state, struct lowering *lowering)
{
    const ir_insn_list *insns = &state->builder->insns;
    size_t first = insns->count;

    ir_start_run(state->builder);
    lower_epilogue(lowering);
    emit(state, (struct ir_insn){.op = IR_ENABLE_ALL});
    if (insns->count > first)
        append(state, &insns->items[first], insns->count - first);
}

bool blocks_linearise(const block_list *blocks, struct lowering *lowering, struct ir_program *out)
{
    struct ir_builder *builder = &lowering->builder;
    struct linearising state = {blocks, builder, calloc(blocks->count, 1),
                                .waits_at = ir_new_value(builder, UINT32_MAX)};

    if (!state.entrances)
        return false;
    choose_entrances(&state);
    for (uint32_t index = 0; index < blocks->count; index++)
        emit_block(&state, index);
    emit_epilogue(&state, lowering);
    *out = (struct ir_program){
        .insns = state.insns.items,
        .insn_count = state.insns.count,
        .value_count = builder->values.count + 1,
        .label_count = builder->label_count,
        .local_bytes = lowering->local_end - lowering->local_start,
        .host_base_at = lowering->maps->header_offset + offsetof(struct map_header, host_base),
        .rings_at = lowering->maps->total_bytes,
        .has_rare_branch = state.stretches.items,
    };
    free(state.entrances);
    vec_free(&state.loops);
    vec_free(&state.stretches);
    return !builder->out_of_room;
}
