#include "ir/control.h"

#include "base/util.h"
#include "ir/simplify.h"

struct ir_variable ir_variable(struct ir_builder *builder, struct ir_operand initial)
{
    struct ir_variable variable = {ir_new_value(builder, UINT32_MAX).bits};

    ir_assign(builder, variable, initial);
    return variable;
}

static struct ir_operand read_up_to(struct ir_builder *builder, struct ir_variable variable,
                                    uint32_t bound)
{
    struct ir_operand copy = ir_new_value(builder, bound);

    ir_emit(builder,
            (struct ir_insn){IR_MOV, .dst = {copy.bits}, .src = {ir_value(variable.number)}});
    return copy;
}

struct ir_operand ir_read(struct ir_builder *builder, struct ir_variable variable)
{
    return read_up_to(builder, variable, UINT32_MAX);
}

void ir_assign(struct ir_builder *builder, struct ir_variable variable, struct ir_operand value)
{
    ir_emit(builder, (struct ir_insn){IR_MOV, .dst = {variable.number}, .src = {value}});
}

static struct ir_operand remember_lanes(struct ir_builder *builder)
{
    struct ir_operand enabled = ir_new_value(builder, 1);

    ir_emit(builder, (struct ir_insn){IR_ENABLED, .dst = {enabled.bits}});
    return enabled;
}

static void choose_lanes(struct ir_builder *builder, enum ir_op op, struct ir_test test)
{
    ir_emit(builder, ir_conditional(op, ir_simplify_test(builder, test)));
    builder->lanes_start = builder->insns.count;
}

static void return_to_lanes(struct ir_builder *builder, struct ir_operand remembered)
{
    choose_lanes(builder, IR_ENABLE, ir_test(remembered, IR_NE, ir_constant(0)));
}

static uint32_t jump_if_none(struct ir_builder *builder, enum ir_jump jump)
{
    ir_emit(builder, (struct ir_insn){IR_JUMP_IF_NONE, jump, .offset = builder->label_count});
    return builder->label_count++;
}

static void place_label(struct ir_builder *builder, uint32_t label)
{
    ir_emit(builder, (struct ir_insn){IR_LABEL, .offset = label});
}

static struct ir_branch open_branch(struct ir_builder *builder, struct ir_test test,
                                    enum ir_jump jump)
{
    struct ir_branch branch = {test, remember_lanes(builder), .first_insn = builder->insns.count};

    choose_lanes(builder, IR_NARROW, test);
    branch.label = jump_if_none(builder, jump);
    return branch;
}

struct ir_branch ir_if(struct ir_builder *builder, struct ir_test test)
{
    return open_branch(builder, test, IR_IF_IT_PAYS);
}

struct ir_branch ir_if_rarely(struct ir_builder *builder, struct ir_test test)
{
    return open_branch(builder, test, IR_ALWAYS_PAYS);
}

void ir_else(struct ir_builder *builder, struct ir_branch *branch)
{
    ir_end_if(builder, branch);
    branch->test.condition ^= 1;
    choose_lanes(builder, IR_NARROW, branch->test);
    branch->label = jump_if_none(builder, IR_IF_IT_PAYS);
}

void ir_end_if(struct ir_builder *builder, const struct ir_branch *branch)
{
    place_label(builder, branch->label);
    ir_forget_since(builder, branch->first_insn);
    return_to_lanes(builder, branch->outer);
}

struct ir_loop ir_loop(struct ir_builder *builder, uint32_t max_rounds)
{
    struct ir_loop loop = {.max_rounds = max_rounds, .label = builder->label_count++};

    loop.outer = remember_lanes(builder);
    loop.rounds = ir_variable(builder, ir_constant(0));
    loop.first_insn = builder->insns.count;
    /* A back end must not take the first round's lanes for those of every round. */
    return_to_lanes(builder, loop.outer);
    place_label(builder, loop.label);
    loop.round = read_up_to(builder, loop.rounds, max_rounds - 1);
    return loop;
}

void ir_loop_while(struct ir_builder *builder, struct ir_loop *loop, struct ir_test test)
{
    choose_lanes(builder, IR_NARROW, test);
    /* These jumps only save time. */
    if (loop->exit_count < ARRAY_COUNT(loop->exits))
        loop->exits[loop->exit_count++] = jump_if_none(builder, IR_IF_IT_PAYS);
}

void ir_end_loop(struct ir_builder *builder, const struct ir_loop *loop)
{
    struct ir_operand next = ir_with(builder, IR_ADD, loop->round, 1);

    ir_assign(builder, loop->rounds, next);
    choose_lanes(builder, IR_NARROW, ir_test(next, IR_LT, ir_constant(loop->max_rounds)));
    ir_emit(builder, (struct ir_insn){IR_JUMP_IF_ANY, .offset = loop->label});
    for (uint32_t i = 0; i < loop->exit_count; i++)
        place_label(builder, loop->exits[i]);
    ir_forget_since(builder, loop->first_insn);
    return_to_lanes(builder, loop->outer);
}
