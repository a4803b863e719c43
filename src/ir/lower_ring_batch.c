#include "ir/lower_ring_batch.h"

#define NO_PLACE UINT32_MAX
#define GOLDEN_RATIO 0x9e3779b9u

struct ir_wide batch_load(struct lowering *lowering, const struct map *map,
                          struct ir_operand address, unsigned size, struct ir_operand unless)
{
    struct ir_insn load = {IR_LOAD, IR_FRESH, IR_RINGS, size, .offset = map->layout.ring_offset};

    load.src[IR_UNLESS] = unless;
    return lower_access(lowering, load, address, true);
}

static struct ir_insn addition(const struct batch *batch, uint32_t offset, unsigned size,
                               struct ir_operand addend, struct ir_operand unless)
{
    struct ir_insn add = {IR_ATOMIC, EBPF_ATOMIC_ADD, IR_RINGS, size,
                          .offset = batch->map->layout.ring_offset + offset};

    add.src[IR_UNLESS] = unless;
    add.src[IR_DATA_LOW] = addend;
    return add;
}

static struct ir_operand is_zero(struct ir_builder *builder, struct ir_operand value)
{
    return ir_or_where(builder, ir_constant(0), ir_test(value, IR_EQ, ir_constant(0)));
}

static struct ir_operand units_of(const struct batch *batch)
{
    return ir_with(batch->builder, IR_SHR, batch->bytes, __builtin_ctz(RING_UNIT));
}

struct shard {
    struct ir_operand line, start;
    uint32_t lap_bytes;
};

static struct ir_operand load_released(const struct batch *batch, const struct shard *shard)
{
    struct ir_operand address =
        ir_with(batch->builder, IR_ADD, shard->line, batch->shape.readers_offset);

    return batch_load(batch->lowering, batch->map, address, 4, batch->follower).low;
}

/* Not 0 where unless is not, or the batch would not fit behind what is claimed. */
static struct ir_operand or_full(const struct batch *batch, const struct shard *shard,
                                 struct ir_operand unless, struct ir_operand claimed,
                                 struct ir_operand released)
{
    struct ir_builder *builder = batch->builder;
    struct ir_operand limit = ir_with(builder, IR_ADD, released, shard->lap_bytes / RING_UNIT);
    struct ir_operand spare =
        ir_binary(builder, IR_SUB, limit, ir_binary(builder, IR_ADD, claimed, units_of(batch)));

    return ir_or_where(builder, unless, ir_test(spare, IR_GT, ir_constant(INT32_MAX)));
}

static struct ir_operand claim(const struct batch *batch, const struct shard *shard,
                               struct ir_operand unless)
{
    struct ir_insn add =
        addition(batch, offsetof(struct ring_writer_line, claimed), 4, units_of(batch), unless);

    return lower_access(batch->lowering, add, shard->line, true).low;
}

static void take_back_claim(const struct batch *batch, const struct shard *shard,
                            struct ir_operand unless)
{
    struct ir_operand less = ir_binary(batch->builder, IR_SUB, ir_constant(0), units_of(batch));

    lower_access(batch->lowering,
                 addition(batch, offsetof(struct ring_writer_line, claimed), 4, less, unless),
                 shard->line, false);
}

/* The batch's start in all lanes, or NO_PLACE if the leader is refused. */
static struct ir_operand take_place(const struct batch *batch, const struct shard *shard,
                                    struct ir_operand refused)
{
    struct ir_builder *builder = batch->builder;
    struct ir_insn add =
        addition(batch, offsetof(struct ring_writer_line, head), 8, batch->bytes, refused);
    struct ir_wide head = lower_access(batch->lowering, add, shard->line, true);
    struct ir_operand place =
        is_power_of_two(shard->lap_bytes)
            ? ir_with(builder, IR_AND, head.low, shard->lap_bytes - 1)
            : ir_arithmetic(builder, EBPF_MOD, true, head, ir_wide_constant(shard->lap_bytes)).low;
    struct ir_operand start =
        ir_select(builder, ir_test(refused, IR_EQ, ir_constant(0)),
                  ir_binary(builder, IR_ADD, shard->start, place), ir_constant(NO_PLACE));

    return ir_binary(builder, IR_SHUFFLE, start, ir_unary(builder, IR_HIGHEST_BIT, batch->lanes));
}

/* Claims that are yet to be taken back look like records. Without the look beforehand, a stream of
 * them could keep an empty shard full. */
static struct ir_operand place_in_common_shard(const struct batch *batch)
{
    struct ir_builder *builder = batch->builder;
    const struct ring_shape *shape = &batch->shape;
    uint32_t line = shape->home_count * RING_LINE_BYTES;
    struct shard shard = {
        ir_constant(line),
        ir_constant(ring_shard_offset(shape, shape->home_count) - shape->data_offset),
        shape->common_bytes};
    struct ir_operand released = load_released(batch, &shard);
    struct ir_wide seen = batch_load(batch->lowering, batch->map,
                                     ir_constant(line + offsetof(struct ring_writer_line, claimed)),
                                     4, batch->follower);
    struct ir_operand hopeless = or_full(batch, &shard, batch->follower, seen.low, released);
    struct ir_operand refused =
        or_full(batch, &shard, hopeless, claim(batch, &shard, hopeless), released);

    take_back_claim(batch, &shard, ir_binary(builder, IR_OR, hopeless, is_zero(builder, refused)));
    struct ir_operand start = take_place(batch, &shard, refused);
    lower_count_loss(batch->lowering, batch->map, LOSS_FULL,
                     ir_with(builder, IR_XOR, start, NO_PLACE));
    return start;
}

/* By the warp's slot as well, so that the homes fill evenly however few SMs send. */
static struct shard home_shard(const struct batch *batch)
{
    enum { SLOTS = 64 };
    struct ir_builder *builder = batch->builder;
    const struct ring_shape *shape = &batch->shape;
    struct ir_operand first = ir_with(builder, IR_MUL, ir_special(builder, IR_SM, 0), SLOTS);
    struct ir_operand warp =
        ir_binary(builder, IR_ADD, first, ir_special(builder, IR_WARP_SLOT, 0));
    struct ir_operand index = ir_with(
        builder, IR_MUL_HIGH, ir_with(builder, IR_MUL, warp, GOLDEN_RATIO), shape->home_count);
    struct ir_operand line = ir_with(builder, IR_MUL, index, RING_LINE_BYTES);

    return (struct shard){line,
                          ir_with(builder, IR_MUL, index, shape->home_bytes + shape->segment_bytes),
                          shape->home_bytes};
}

static struct ir_operand find_place(const struct batch *batch)
{
    struct ir_builder *builder = batch->builder;

    if (!batch->shape.home_count)
        return place_in_common_shard(batch);

    struct shard home = home_shard(batch);
    struct ir_operand released = load_released(batch, &home);
    struct ir_operand refused =
        or_full(batch, &home, batch->follower, claim(batch, &home, batch->follower), released);
    struct ir_operand at_home = take_place(batch, &home, refused);
    struct ir_variable start = ir_variable(builder, at_home);
    struct ir_branch full = ir_if_rarely(builder, ir_test(at_home, IR_EQ, ir_constant(NO_PLACE)));

    take_back_claim(batch, &home, batch->follower);
    ir_assign(builder, start, place_in_common_shard(batch));
    ir_end_if(builder, &full);
    return ir_read(builder, start);
}

/* Sets bytes, which holds in the leader, and returns those of the records of the lanes below. */
static struct ir_operand measure(struct batch *batch, struct ir_operand size,
                                 struct ir_operand below)
{
    struct ir_builder *builder = batch->builder;
    struct ir_operand span = ir_with(
        builder, IR_AND, ir_with(builder, IR_ADD, size, batch->shape.header_bytes + RING_UNIT - 1),
        -RING_UNIT);
    struct ir_operand before =
        span.is_value
            ? ir_binary(builder, IR_SUB,
                        lower_running_sum(builder, ir_widen(span), false, below).low, span)
            : ir_binary(builder, IR_MUL, ir_unary(builder, IR_POPCOUNT, below), span);

    batch->bytes =
        ir_with(builder, IR_ADD, ir_binary(builder, IR_ADD, before, span), RING_BATCH_HEADER_BYTES);
    return before;
}

static struct place place_at(const struct batch *batch, struct ir_operand from_data, uint32_t skip)
{
    uint32_t offset = batch->map->layout.ring_offset + batch->shape.data_offset + skip;

    return (struct place){
        &batch->facts,
        .address = {ir_with(batch->builder, IR_ADD, from_data, offset), ir_constant(SPACE_RINGS)}};
}

/* The lowest lane writes it, because that lane's record holds back the header's segment. */
static void write_header(const struct batch *batch, struct ir_wide time, struct ir_operand below)
{
    struct ir_builder *builder = batch->builder;
    struct place header = place_at(batch, batch->start, 0);

    _Static_assert(RING_TIME_BITS == 56, "the count replaces one byte");
    time.high = ir_ternary(builder, IR_PERMUTE, time.high,
                           ir_unary(builder, IR_POPCOUNT, batch->lanes), ir_constant(0x4210));
    header.unless = below;
    lower_store(batch->lowering, header, RING_BATCH_HEADER_BYTES, time);
}

static void describe(struct batch *batch, struct lowering *lowering, const struct map *map)
{
    *batch =
        (struct batch){lowering, &lowering->builder, map, ring_shape_of(map),
                       .facts = {.maps = lower_map_bit(lowering, map), .alignment = RING_UNIT}};
}

void batch_begin(struct batch *batch, struct lowering *lowering, const struct map *map,
                 struct ir_operand size)
{
    struct ir_builder *builder = &lowering->builder;
    struct ir_wide time = ir_widen(ir_new_value(builder, UINT32_MAX));

    describe(batch, lowering, map);
    batch->lanes = ir_compute(builder, (struct ir_insn){.op = IR_BALLOT});
    batch->follower =
        ir_binary(builder, IR_AND, batch->lanes, ir_special(builder, IR_LANES_ABOVE, 0));

    struct ir_operand below =
        ir_binary(builder, IR_AND, batch->lanes, ir_special(builder, IR_LANES_BELOW, 0));
    struct ir_operand before = measure(batch, size, below);

    time.high = ir_new_value(builder, UINT32_MAX);
    ir_emit(builder, (struct ir_insn){IR_TIMER, .dst = {time.low.bits, time.high.bits}});
    batch->start = find_place(batch);
    batch->span = ir_with(builder, IR_ADD, ir_binary(builder, IR_ADD, batch->start, before),
                          RING_BATCH_HEADER_BYTES);
    batch->record = place_at(batch, batch->span, batch->shape.header_bytes);
    batch->placed = ir_if(builder, ir_test(batch->start, IR_NE, ir_constant(NO_PLACE)));
    write_header(batch, time, below);
    if (batch->shape.header_bytes)
        lower_store(lowering, place_at(batch, batch->span, 0), batch->shape.header_bytes,
                    ir_widen(size));
}

static struct ir_operand segment_of(const struct batch *batch, struct ir_operand from_data)
{
    return ir_with(batch->builder, IR_SHR, from_data, __builtin_ctz(batch->shape.segment_bytes));
}

static void add_to_count(const struct batch *batch, struct ir_operand segment, uint32_t later,
                         struct ir_operand addend, struct ir_operand unless)
{
    uint32_t offset = batch->shape.counts_offset + later * sizeof(uint32_t);

    lower_access(batch->lowering, addition(batch, offset, 4, addend, unless),
                 ir_with(batch->builder, IR_MUL, segment, sizeof(uint32_t)), false);
}

/* Adds the batch's bytes to its one or two segments, less what is held back from each. */
static void count_bytes(const struct batch *batch, struct ir_operand held_in_first,
                        struct ir_operand held)
{
    struct ir_builder *builder = batch->builder;
    uint32_t segment_bytes = batch->shape.segment_bytes;
    struct ir_operand segment = segment_of(batch, batch->start);
    struct ir_operand room = ir_binary(builder, IR_SUB, ir_constant(segment_bytes),
                                       ir_with(builder, IR_AND, batch->start, segment_bytes - 1));
    struct ir_test fits = ir_test(batch->bytes, IR_LE, room);
    struct ir_operand first =
        ir_binary(builder, IR_SUB, ir_select(builder, fits, batch->bytes, room), held_in_first);
    struct ir_operand rest =
        ir_binary(builder, IR_SUB, ir_binary(builder, IR_SUB, batch->bytes, held), first);

    add_to_count(batch, segment, 0, first, batch->follower);
    add_to_count(batch, segment, 1, rest, ir_or_where(builder, batch->follower, fits));
}

static void fence(struct ir_builder *builder)
{
    ir_emit(builder, (struct ir_insn){IR_FENCE, .detail = IR_FOR_DEVICE});
}

static struct ir_wide end_with(struct batch *batch, struct ir_wide placed, struct ir_wide otherwise)
{
    ir_end_if(batch->builder, &batch->placed);
    return ir_select_wide(batch->builder, batch->placed.test, placed, otherwise);
}

struct ir_wide batch_end(struct batch *batch)
{
    fence(batch->builder);
    count_bytes(batch, ir_constant(0), ir_constant(0));
    return end_with(batch, ir_wide_constant(0), ir_wide_constant(-ENOSPC));
}

static struct ir_operand held_segment(const struct batch *batch, struct ir_operand span)
{
    return segment_of(batch, ir_with(batch->builder, IR_SUB, span, 1));
}

struct ir_wide batch_end_reserved(struct batch *batch)
{
    struct ir_builder *builder = batch->builder;
    struct ir_operand segment = held_segment(batch, batch->span);
    struct ir_operand all = ir_unary(builder, IR_POPCOUNT, batch->lanes);
    struct ir_operand alike = ir_unary(builder, IR_POPCOUNT, ir_unary(builder, IR_MATCH, segment));
    struct ir_test in_first = ir_test(segment, IR_EQ, segment_of(batch, batch->start));

    count_bytes(batch, ir_select(builder, in_first, alike, ir_binary(builder, IR_SUB, all, alike)),
                all);
    return end_with(batch, batch->record.address, ir_wide_constant(0));
}

void batch_submit(struct lowering *lowering, const struct map *map, struct ir_operand record,
                  bool discard)
{
    struct ir_builder *builder = &lowering->builder;
    struct batch batch;

    describe(&batch, lowering, map);
    struct ir_operand span =
        ir_with(builder, IR_SUB, record,
                map->layout.ring_offset + batch.shape.data_offset + batch.shape.header_bytes);
    struct ir_operand segment = held_segment(&batch, span);
    struct ir_operand peers = ir_unary(builder, IR_MATCH, segment);

    if (discard)
        lower_store(lowering,
                    place_at(&batch, span, offsetof(struct ring_record_header, discarded)), 4,
                    ir_wide_constant(true));
    fence(builder);
    add_to_count(&batch, segment, 0, ir_unary(builder, IR_POPCOUNT, peers),
                 ir_binary(builder, IR_AND, peers, ir_special(builder, IR_LANES_ABOVE, 0)));
}
