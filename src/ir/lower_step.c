#include "ir/lower.h"
#include "ir/simplify.h"

/* The variables of a register; past r9 come those that each call saves. */
static struct ir_wide get_variables(const struct lowering *lowering, unsigned index)
{
    return (struct ir_wide){lowering->variables[2 * index], lowering->variables[2 * index + 1]};
}

struct ir_wide lower_get(const struct lowering *lowering, const struct verified_step *step,
                         unsigned reg)
{
    if (reg == EBPF_FRAME_POINTER)
        return ir_wide_constant(address_of_frame_pointer(step->depth));
    return get_variables(lowering, reg);
}

void lower_set(struct lowering *lowering, unsigned reg, struct ir_wide value)
{
    lowering->variables[2 * reg] = value.low;
    lowering->variables[2 * reg + 1] = value.high;
}

static struct ir_wide second_operand(const struct lowering *lowering,
                                     const struct verified_step *step)
{
    return step->insn.has_imm ? ir_wide_constant(step->insn.imm)
                              : lower_get(lowering, step, step->insn.src);
}

struct ir_test lower_branch_test(struct lowering *lowering, const struct verified_step *step)
{
    struct ir_test test =
        ir_compare(&lowering->builder, step->insn.condition, step->insn.wide,
                   lower_get(lowering, step, step->insn.dst), second_operand(lowering, step));

    return ir_simplify_test(&lowering->builder, test);
}

static struct ir_wide lower_alu(struct lowering *lowering, const struct verified_step *step)
{
    struct ir_builder *builder = &lowering->builder;
    const struct ebpf_insn *insn = &step->insn;
    struct ir_wide first = lower_get(lowering, step, insn->dst),
                   second = second_operand(lowering, step);

    switch (insn->alu) {
    case EBPF_MOVSX:
        return ir_truncate(builder, ir_sign_extend(builder, second, insn->size),
                           insn->wide ? 8 : 4);
    case EBPF_SWAP:
        return ir_swap_bytes(builder, first, insn->size);
    case EBPF_TRUNCATE:
        return ir_truncate(builder, first, insn->size);
    default:
        return ir_arithmetic(builder, insn->alu, insn->wide, first, second);
    }
}

static void lower_memory_step(struct lowering *lowering, const struct verified_step *step)
{
    struct ir_builder *builder = &lowering->builder;
    const struct ebpf_insn *insn = &step->insn;
    struct ir_wide pointer =
        lower_get(lowering, step, insn->kind == EBPF_LOAD ? insn->src : insn->dst);
    struct place place = {
        .facts = &step->pointers[0],
        .address = ir_arithmetic(builder, EBPF_ADD, true, pointer, ir_wide_constant(insn->offset)),
    };

    if (insn->kind == EBPF_STORE) {
        lower_store(lowering, place, insn->size, second_operand(lowering, step));
    } else if (insn->kind == EBPF_LOAD) {
        struct ir_wide value = lower_load(lowering, place, insn->size);

        lower_set(lowering, insn->dst,
                  insn->is_signed ? ir_sign_extend(builder, value, insn->size) : value);
    } else {
        struct ir_wide old = lower_atomic(lowering, step, place);

        if (insn->fetch)
            lower_set(lowering, insn->atomic == EBPF_ATOMIC_CMPXCHG ? 0 : insn->src, old);
    }
}

static void copy_registers(struct lowering *lowering, unsigned to, unsigned from)
{
    for (unsigned i = 0; i < SAVED_REGISTERS; i++)
        lower_set(lowering, to + i, get_variables(lowering, from + i));
}

static unsigned saved_by_call_at(unsigned depth)
{
    return EBPF_FRAME_POINTER + depth * SAVED_REGISTERS;
}

void lower_step(struct lowering *lowering, const struct verified_step *step)
{
    const struct ebpf_insn *insn = &step->insn;

    switch (insn->kind) {
    case EBPF_ALU:
        lower_set(lowering, insn->dst, lower_alu(lowering, step));
        break;
    case EBPF_LOAD:
    case EBPF_STORE:
    case EBPF_ATOMIC:
        lower_memory_step(lowering, step);
        break;
    case EBPF_LOAD_IMM:
        lower_set(lowering, insn->dst, ir_wide_constant(insn->imm));
        break;
    case EBPF_LOAD_MAP:
        lower_set(lowering, insn->dst, ir_wide_constant(address_make(SPACE_MAP_HANDLE, insn->imm)));
        break;
    case EBPF_LOAD_MAP_VALUE:
        lower_set(lowering, insn->dst,
                  ir_wide_constant(
                      address_make(SPACE_MAPS, lowering->maps->maps[insn->imm].layout.offset) +
                      insn->offset));
        break;
    case EBPF_CALL_HELPER:
        lower_set(lowering, 0, lower_helper(lowering, step));
        break;
    case EBPF_CALL_LOCAL:
        copy_registers(lowering, saved_by_call_at(step->depth), FIRST_SAVED_REGISTER);
        break;
    case EBPF_EXIT:
        if (step->depth)
            copy_registers(lowering, FIRST_SAVED_REGISTER, saved_by_call_at(step->depth - 1));
        break;
    case EBPF_BRANCH:
    case EBPF_GOTO:
        break;
    }
}
