/* The arguments of the kernel that a probe runs in. */
#include "abi/helper.h"
#include "base/util.h"
#include "ir/lower_call.h"

/* Offsets and sizes are patched in for each kernel, so a computed index chooses among them all. */
static struct ir_operand about_kernel_arg(const struct call *call, enum ir_special which)
{
    struct ir_operand index = call_argument(call, 0).low, chosen = ir_constant(0);
    uint32_t last = min_u64(ir_facts(call->builder, index).bound, MAX_KERNEL_ARGS - 1);

    for (uint32_t i = index.is_value ? 0 : index.bits; i <= last; i++)
        chosen = ir_select(call->builder, ir_test(index, IR_EQ, ir_constant(i)),
                           ir_special(call->builder, which, i), chosen);
    return chosen;
}

struct ir_wide lower_kernel_arg_size(const struct call *call)
{
    return ir_widen(about_kernel_arg(call, IR_ARG_SIZE));
}

/* The low bits of a word; any count from 32 up keeps them all. */
static struct ir_operand keep_bits(struct ir_builder *builder, struct ir_operand word,
                                   struct ir_operand count)
{
    struct ir_operand dropped = ir_binary(builder, IR_SHL, ir_constant(UINT32_MAX), count);

    return ir_binary(builder, IR_AND, word, ir_with(builder, IR_XOR, dropped, UINT32_MAX));
}

static struct ir_operand subtract_down_to_zero(struct ir_builder *builder, struct ir_operand a,
                                               struct ir_operand b)
{
    return ir_select(builder, ir_test(a, IR_GT, b), ir_binary(builder, IR_SUB, a, b),
                     ir_constant(0));
}

/* Eight bytes at any alignment lie in three words; only those that the argument touches are read.
 */
struct ir_wide lower_kernel_arg(const struct call *call)
{
    struct ir_builder *builder = call->builder;
    struct ir_operand offset = call_argument(call, 1).low, words[3];
    struct ir_operand bytes =
        subtract_down_to_zero(builder, about_kernel_arg(call, IR_ARG_SIZE), offset);
    struct ir_operand start =
        ir_binary(builder, IR_ADD, about_kernel_arg(call, IR_ARG_OFFSET), offset);
    struct ir_operand skew = ir_with(builder, IR_AND, start, 3),
                      aligned = ir_with(builder, IR_AND, start, ~3u);
    struct ir_operand span = ir_binary(builder, IR_ADD, bytes, skew);

    for (unsigned i = 0; i < 3; i++) {
        struct ir_insn load = {IR_LOAD, .space = IR_PARAMETERS, .size = 4, .offset = 4 * i};

        load.src[IR_UNLESS] = ir_or_where(builder, ir_constant(0),
                                          ir_test(i ? span : bytes, IR_LE, ir_constant(4 * i)));
        words[i] = lower_access(call->lowering, load, aligned, true).low;
    }
    struct ir_operand shift = ir_with(builder, IR_MUL, skew, 8),
                      bits = ir_with(builder, IR_MUL, bytes, 8);
    struct ir_operand high_bits = subtract_down_to_zero(builder, bits, ir_constant(32));
    struct ir_operand low =
        keep_bits(builder, ir_ternary(builder, IR_SHR_LOW, words[0], words[1], shift), bits);

    return (struct ir_wide){
        low,
        keep_bits(builder, ir_ternary(builder, IR_SHR_LOW, words[1], words[2], shift), high_bits)};
}
