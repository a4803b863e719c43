/* Builds straight runs of instructions, folding constants and reusing results as it goes. */
#pragma once

#include "base/vec.h"
#include "ir/ir.h"

/* One step can become thousands of instructions, so the verifier's limits do not bound them. */
enum { IR_MAX_INSNS = 1 << 21 };

typedef VEC(struct ir_insn) ir_insn_list;

struct ir_value_facts {
    uint32_t bound;         /* the largest it can be */
    struct ir_operand base; /* it is base + addend */
    uint32_t addend;
    uint32_t specials;        /* a bit for each enum ir_special that pure operations made it from */
    uint32_t computed_before; /* the instruction after the ir_compute that made it, or 0 */
};

struct ir_builder {
    ir_insn_list insns;
    VEC(struct ir_value_facts) values;
    uint32_t label_count;
    uint32_t appended;    /* to any list */
    uint32_t run_start;   /* results from before it are not reused */
    uint32_t lanes_start; /* nor are those across lanes from before this */
    uint32_t recent[512]; /* instructions by hash */
    bool literal;         /* see struct ir_options */
    bool out_of_room;     /* out of memory, or past IR_MAX_INSNS; sticks */
};

/* A comparison of two 64-bit numbers, laid out as the sources of IR_SELECT. */
struct ir_test {
    enum ir_condition condition;
    struct ir_operand src[4];
};

void ir_builder_free(struct ir_builder *builder);

/* Starts a run that other lanes may execute than the last one. */
void ir_start_run(struct ir_builder *builder);

/* Results from this instruction on are not reused. */
void ir_forget_since(struct ir_builder *builder, uint32_t first_insn);

struct ir_operand ir_new_value(struct ir_builder *builder, uint32_t bound);
struct ir_value_facts ir_facts(const struct ir_builder *builder, struct ir_operand operand);

/* Records a bound that the builder cannot work out for itself. Returns the operand. */
struct ir_operand ir_at_most(struct ir_builder *builder, struct ir_operand operand, uint32_t bound);

/* Both append the instruction as it is; ir_emit to the builder's own list. */
void ir_append(struct ir_builder *builder, ir_insn_list *list, struct ir_insn insn);
void ir_emit(struct ir_builder *builder, struct ir_insn insn);

/* The result of a pure or cross-lane operation. */
struct ir_operand ir_compute(struct ir_builder *builder, struct ir_insn insn);

static inline struct ir_operand ir_unary(struct ir_builder *builder, enum ir_op op,
                                         struct ir_operand a)
{
    return ir_compute(builder, (struct ir_insn){op, .src = {a}});
}

static inline struct ir_operand ir_binary(struct ir_builder *builder, enum ir_op op,
                                          struct ir_operand a, struct ir_operand b)
{
    return ir_compute(builder, (struct ir_insn){op, .src = {a, b}});
}

static inline struct ir_operand ir_with(struct ir_builder *builder, enum ir_op op,
                                        struct ir_operand a, uint32_t constant)
{
    return ir_binary(builder, op, a, ir_constant(constant));
}

static inline struct ir_operand ir_ternary(struct ir_builder *builder, enum ir_op op,
                                           struct ir_operand a, struct ir_operand b,
                                           struct ir_operand c)
{
    return ir_compute(builder, (struct ir_insn){op, .src = {a, b, c}});
}

static inline struct ir_operand ir_special(struct ir_builder *builder, enum ir_special which,
                                           uint32_t index)
{
    return ir_compute(builder, (struct ir_insn){IR_SPECIAL, .detail = which, .offset = index});
}

/* An unsigned comparison of 32-bit numbers. */
static inline struct ir_test ir_test(struct ir_operand a, enum ir_condition condition,
                                     struct ir_operand b)
{
    return (struct ir_test){condition, {a, ir_constant(0), b, ir_constant(0)}};
}

static inline struct ir_insn ir_conditional(enum ir_op op, struct ir_test test)
{
    return (struct ir_insn){op, .detail = test.condition,
                            .src = {test.src[0], test.src[1], test.src[2], test.src[3]}};
}

static inline struct ir_operand ir_select(struct ir_builder *builder, struct ir_test test,
                                          struct ir_operand then, struct ir_operand otherwise)
{
    struct ir_insn insn = ir_conditional(IR_SELECT, test);

    insn.src[4] = then;
    insn.src[5] = otherwise;
    return ir_compute(builder, insn);
}

/* Not 0 where the test holds or already is not 0: how IR_UNLESS operands are combined. */
static inline struct ir_operand ir_or_where(struct ir_builder *builder, struct ir_operand already,
                                            struct ir_test test)
{
    return ir_select(builder, test, ir_constant(1), already);
}
