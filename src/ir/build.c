#include "ir/build.h"

#include <string.h>

#include "base/util.h"
#include "ir/simplify.h"

void ir_builder_free(struct ir_builder *builder)
{
    vec_free(&builder->insns);
    vec_free(&builder->values);
}

void ir_start_run(struct ir_builder *builder)
{
    builder->run_start = builder->lanes_start = builder->insns.count;
}

void ir_forget_since(struct ir_builder *builder, uint32_t first_insn)
{
    for (size_t i = 0; i < ARRAY_COUNT(builder->recent); i++)
        if (builder->recent[i] > first_insn)
            builder->recent[i] = 0;
}

struct ir_operand ir_new_value(struct ir_builder *builder, uint32_t bound)
{
    struct ir_operand value = ir_value(builder->values.count + 1);

    builder->out_of_room |=
        !vec_push(&builder->values, (struct ir_value_facts){bound, .base = value});
    return builder->out_of_room ? ir_constant(0) : value;
}

struct ir_value_facts ir_facts(const struct ir_builder *builder, struct ir_operand operand)
{
    if (operand.is_value)
        return builder->values.items[operand.bits - 1];
    return (struct ir_value_facts){.bound = operand.bits, .addend = operand.bits};
}

struct ir_operand ir_at_most(struct ir_builder *builder, struct ir_operand operand, uint32_t bound)
{
    if (operand.is_value)
        builder->values.items[operand.bits - 1].bound =
            min_u64(bound, ir_facts(builder, operand).bound);
    return operand;
}

void ir_append(struct ir_builder *builder, ir_insn_list *list, struct ir_insn insn)
{
    builder->out_of_room |= ++builder->appended > IR_MAX_INSNS || !vec_push(list, insn);
}

void ir_emit(struct ir_builder *builder, struct ir_insn insn)
{
    ir_append(builder, &builder->insns, insn);
}

static bool computes_the_same(const struct ir_insn *a, const struct ir_insn *b)
{
    return a->op == b->op && a->detail == b->detail && a->offset == b->offset &&
           !memcmp(a->src, b->src, sizeof a->src);
}

static uint32_t specials_behind(const struct ir_builder *builder, const struct ir_insn *insn)
{
    uint32_t specials = insn->op == IR_SPECIAL ? 1u << insn->detail : 0;

    for (unsigned i = 0; ir_op_is_pure(insn->op) && i < IR_SOURCES; i++)
        specials |= ir_facts(builder, insn->src[i]).specials;
    return specials;
}

struct ir_operand ir_compute(struct ir_builder *builder, struct ir_insn insn)
{
    uint32_t bound = UINT32_MAX;

    if (!builder->literal) {
        ir_simplify(builder, &insn);
        if (insn.op == IR_MOV)
            return insn.src[0];
        bound = ir_result_bound(builder, &insn);
        if (!bound)
            return ir_constant(0);
    }

    uint32_t *recent =
        &builder->recent[hash_bytes(HASH_SEED, &insn, sizeof insn) % ARRAY_COUNT(builder->recent)];
    if (*recent > (ir_op_is_pure(insn.op) ? builder->run_start : builder->lanes_start) &&
        computes_the_same(&builder->insns.items[*recent - 1], &insn))
        return ir_value(builder->insns.items[*recent - 1].dst[0]);

    struct ir_operand result = ir_new_value(builder, bound);
    insn.dst[0] = result.bits;
    ir_emit(builder, insn);
    if (builder->out_of_room)
        return ir_constant(0);
    *recent = builder->insns.count;

    struct ir_value_facts *facts = &builder->values.items[result.bits - 1];
    facts->specials = specials_behind(builder, &insn);
    facts->computed_before = builder->insns.count;
    if (insn.op == IR_ADD && !insn.src[1].is_value) {
        facts->base = insn.src[0];
        facts->addend = insn.src[1].bits;
    }
    return result;
}
