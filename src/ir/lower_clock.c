/* bpf_ktime_get_ns: clock_convert in abi/clock.h. */
#include "ir/lower_clock.h"

#include "abi/clock.h"
#include "ir/lower_call.h"

static uint32_t word_offset(const struct map_set *maps, enum clock_word word)
{
    return maps->header_offset + offsetof(struct map_header, clock) + word * sizeof(uint64_t);
}

static struct ir_wide read_word(const struct call *call, enum clock_word word,
                                enum ir_load freshness, struct ir_operand unless)
{
    struct ir_insn load = {IR_LOAD, freshness, IR_MAPS, .size = 8, .src[IR_UNLESS] = unless};

    return lower_access(call->lowering, load, ir_constant(word_offset(call->lowering->maps, word)),
                        true);
}

static struct ir_wide read_cached(const struct call *call, enum clock_word word)
{
    return read_word(call, word, IR_CACHED, ir_constant(0));
}

/* All warps would queue at one word of the L2 cache, so only a kernel that has outlived its SM's
 * copy goes there. */
static struct ir_wide read_line(const struct call *call, struct ir_wide timer)
{
    struct ir_builder *builder = call->builder;
    struct ir_wide cached = read_cached(call, CLOCK_LINE);
    struct ir_test valid =
        ir_compare(builder, EBPF_LT, true, timer, read_cached(call, CLOCK_EXPIRY));
    struct ir_wide fresh =
        read_word(call, CLOCK_LINE, IR_FRESH, ir_or_where(builder, ir_constant(0), valid));

    return ir_select_wide(builder, valid, cached, fresh);
}

static struct ir_wide apply(const struct call *call, struct ir_wide a, enum ebpf_alu_op op,
                            struct ir_wide b)
{
    return ir_arithmetic(call->builder, op, true, a, b);
}

static struct ir_wide shift(const struct call *call, struct ir_wide a, enum ebpf_alu_op op,
                            unsigned count)
{
    return apply(call, a, op, ir_wide_constant(count));
}

struct ir_wide lower_timer(const struct call *call)
{
    struct ir_operand low = ir_new_value(call->builder, UINT32_MAX),
                      high = ir_new_value(call->builder, UINT32_MAX);

    ir_emit(call->builder, (struct ir_insn){IR_TIMER, .dst = {low.bits, high.bits}});
    return (struct ir_wide){low, high};
}

/* A small kernel has few instructions to hide these behind, so each one counts. */
static struct ir_wide rise_of(const struct call *call, struct ir_wide line, struct ir_wide timer)
{
    struct ir_builder *builder = call->builder;
    struct ir_operand zero = ir_constant(0);
    struct ir_operand slope = ir_ternary(builder, IR_PERMUTE, line.low, zero, ir_constant(0xa210));
    struct ir_operand sign = ir_ternary(builder, IR_PERMUTE, line.low, zero, ir_constant(0xaaaa));
    struct ir_wide ticks = shift(call, timer, EBPF_RSH, CLOCK_TIMER_SHIFT);
    struct ir_operand high = ir_binary(builder, IR_MUL_HIGH, ticks.low, slope);

    _Static_assert(CLOCK_SLOPE_BITS == 24, "the slope is three bytes");
    high = ir_ternary(builder, IR_MUL_ADD, ticks.low, sign, high);
    high = ir_ternary(builder, IR_MUL_ADD, ticks.high, slope, high);
    return (struct ir_wide){ir_binary(builder, IR_MUL, ticks.low, slope), high};
}

/* The cached loads come first, so that their latencies overlap. */
struct ir_wide lower_clock(const struct call *call)
{
    struct ir_wide timer = lower_timer(call), offset = read_cached(call, CLOCK_OFFSET);
    struct ir_wide line = read_line(call, timer), rise = rise_of(call, line, timer);

    return apply(call, apply(call, timer, EBPF_ADD, offset), EBPF_ADD,
                 shift(call, apply(call, line, EBPF_ADD, rise), EBPF_ARSH, CLOCK_LINE_SHIFT));
}

bool ir_reads_clock(const struct ir_program *program, const struct map_set *maps)
{
    for (uint32_t i = 0; i < program->insn_count; i++) {
        const struct ir_insn *insn = &program->insns[i];

        if (insn->op == IR_LOAD && insn->space == IR_MAPS && !insn->src[IR_ADDRESS].is_value &&
            insn->src[IR_ADDRESS].bits + insn->offset == word_offset(maps, CLOCK_LINE))
            return true;
    }
    return false;
}
