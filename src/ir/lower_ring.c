/* bpf_perf_event_output and the bpf_ringbuf helpers. */
#include "abi/helper.h"
#include "ir/lower_ring_batch.h"

enum { RINGBUF_ARGUMENT = 1, PERF_DATA_ARGUMENT = 3, UNROLLED_BYTES = 64 };

static struct ir_operand size_argument(const struct call *call, unsigned index)
{
    return call->step->size_min == call->step->size_max ? ir_constant(call->step->size_min)
                                                        : call_argument(call, index).low;
}

/* One aligned piece, in the lanes whose record has its first byte. The record's padding takes the
 * rest, and the source has it too, in the same aligned word. */
static void copy_piece(struct lowering *lowering, struct place to, struct place from,
                       struct ir_operand offset, struct ir_operand size)
{
    to.unless = from.unless =
        ir_or_where(&lowering->builder, ir_constant(0), ir_test(size, IR_LE, offset));
    lower_store(lowering, to, from.facts->alignment,
                lower_load(lowering, from, from.facts->alignment));
}

static void copy_in_a_loop(struct lowering *lowering, struct place to, struct place from,
                           struct ir_operand size, uint32_t size_max)
{
    struct ir_builder *builder = &lowering->builder;
    uint32_t piece = from.facts->alignment;
    struct ir_loop loop = ir_loop(builder, round_up(size_max - to.skip, piece) / piece);
    struct ir_operand done = ir_with(builder, IR_MUL, loop.round, piece);

    ir_loop_while(builder, &loop, ir_test(ir_with(builder, IR_ADD, done, to.skip), IR_LT, size));
    to.address.low = ir_binary(builder, IR_ADD, to.address.low, done);
    from.address.low = ir_binary(builder, IR_ADD, from.address.low, done);
    lower_store(lowering, to, piece, lower_load(lowering, from, piece));
    ir_end_loop(builder, &loop);
}

/* The cache would fetch the rest of a sector that is written in part. */
static void pad(struct lowering *lowering, struct place to)
{
    for (unsigned piece = 1; piece < RING_UNIT; piece *= 2)
        if (to.skip & piece) {
            lower_store(lowering, to, piece, ir_wide_constant(0));
            to.skip += piece;
        }
}

static void copy_record(const struct call *call, struct place to, struct place from,
                        struct ir_operand size)
{
    uint32_t least = call->step->size_min, most = call->step->size_max;
    uint32_t sure = least == most ? least : least - least % RING_UNIT;

    lower_copy(call->lowering, to, from, sure);
    to.skip = from.skip = sure;
    pad(call->lowering, to);
    /* A loop cannot index the stack, which is in registers. */
    if (!from.facts->stack && most - sure > UNROLLED_BYTES) {
        copy_in_a_loop(call->lowering, to, from, size, most);
        return;
    }
    for (; to.skip < most; to.skip = from.skip += from.facts->alignment)
        copy_piece(call->lowering, to, from, ir_constant(to.skip), size);
}

static struct ir_wide output(const struct call *call, unsigned data_argument)
{
    struct ir_operand size = size_argument(call, data_argument + 1);
    struct batch batch;

    batch_begin(&batch, call->lowering, call->map, size);
    if (call->step->size_max)
        copy_record(call, batch.record, call_pointee(call, data_argument), size);
    return batch_end(&batch);
}

static struct ir_wide reserve(const struct call *call)
{
    struct batch batch;

    batch_begin(&batch, call->lowering, call->map, size_argument(call, RINGBUF_ARGUMENT));
    return batch_end_reserved(&batch);
}

struct wide_sum {
    struct ir_variable low, high;
};

static struct wide_sum start_sum(struct ir_builder *builder)
{
    struct ir_variable low = ir_variable(builder, ir_constant(0));

    return (struct wide_sum){low, ir_variable(builder, ir_constant(0))};
}

static struct ir_wide read_sum(struct ir_builder *builder, struct wide_sum sum)
{
    struct ir_operand low = ir_read(builder, sum.low);

    return (struct ir_wide){low, ir_read(builder, sum.high)};
}

/* Claims stand for batches. Those of a full shard may be more than it holds, but only for a moment.
 */
static struct ir_wide sum_shards(const struct call *call, const struct ring_shape *shape,
                                 struct ir_operand query)
{
    struct ir_builder *builder = call->builder;
    struct wide_sum sum = start_sum(builder);
    struct ir_loop loop = ir_loop(builder, shape->home_count + 1);
    struct ir_operand line = ir_with(builder, IR_MUL, loop.round, RING_LINE_BYTES), zero = {0};
    struct ir_operand tail_at = ir_with(
        builder, IR_ADD, line, shape->readers_offset + offsetof(struct ring_reader_line, tail));
    struct ir_operand claimed_at =
        ir_with(builder, IR_ADD, line, offsetof(struct ring_writer_line, claimed));
    struct ir_wide tail = batch_load(call->lowering, call->map, tail_at, 8, zero);
    struct ir_operand claimed = batch_load(call->lowering, call->map, claimed_at, 4, zero).low;
    struct ir_operand units = ir_binary(
        builder, IR_SUB, claimed,
        ir_arithmetic(builder, EBPF_RSH, true, tail, ir_wide_constant(__builtin_ctz(RING_UNIT)))
            .low);

    /* The two loads are not ordered. */
    units = ir_select(builder, ir_test(units, IR_GT, ir_constant(INT32_MAX)), zero, units);
    units = ir_select(builder, ir_test(query, IR_EQ, ir_constant(RING_CONSUMED)), zero, units);
    tail = ir_select_wide(builder, ir_test(query, IR_EQ, ir_constant(RING_WAITING)), ir_widen(zero),
                          tail);

    struct ir_wide part = ir_arithmetic(builder, EBPF_ADD, true, tail,
                                        ir_widen(ir_with(builder, IR_MUL, units, RING_UNIT)));
    part = ir_arithmetic(builder, EBPF_ADD, true, read_sum(builder, sum), part);
    ir_assign(builder, sum.low, part.low);
    ir_assign(builder, sum.high, part.high);
    ir_end_loop(builder, &loop);
    return read_sum(builder, sum);
}

static struct ir_wide query(const struct call *call)
{
    struct ir_builder *builder = call->builder;
    struct ring_shape shape = ring_shape_of(call->map);
    struct ir_wide asked = call_argument(call, RINGBUF_ARGUMENT);
    struct ir_wide answer = ir_wide_constant(shape.capacity);

    if (!ir_is(asked.low, RING_CAPACITY))
        answer = ir_select_wide(builder, ir_test(asked.low, IR_EQ, ir_constant(RING_CAPACITY)),
                                answer, sum_shards(call, &shape, asked.low));
    return ir_select_wide(
        builder, ir_compare(builder, EBPF_GT, true, asked, ir_wide_constant(RING_PRODUCED)),
        ir_wide_constant(0), answer);
}

struct ir_wide lower_ring(const struct call *call)
{
    switch (call->step->helper) {
    case HELPER_PERF_EVENT_OUTPUT:
        return output(call, PERF_DATA_ARGUMENT);
    case HELPER_RINGBUF_OUTPUT:
        return output(call, RINGBUF_ARGUMENT);
    case HELPER_RINGBUF_RESERVE:
        return reserve(call);
    case HELPER_RINGBUF_QUERY:
        return query(call);
    default:
        batch_submit(call->lowering, call->map, call_argument(call, 0).low,
                     call->step->helper == HELPER_RINGBUF_DISCARD);
        return ir_wide_constant(0);
    }
}
