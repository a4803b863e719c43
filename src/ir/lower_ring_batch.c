#include "ir/lower_ring_batch.h"

#define NO_PLACE UINT32_MAX
#define GOLDEN_RATIO 0x9e3779b9u
#define WRITER(field) offsetof(struct ring_writer_line, field)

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

static struct ir_operand units_of(const struct batch *batch)
{
    return ir_with(batch->builder, IR_SHR, batch->bytes, __builtin_ctz(RING_UNIT));
}

static struct ir_operand load_released(const struct batch *batch, struct ir_operand line,
                                       struct ir_operand unless)
{
    uint32_t offset = batch->shape.readers_offset + offsetof(struct ring_reader_line, released);

    return batch_load(batch->lowering, batch->map, ir_with(batch->builder, IR_ADD, line, offset), 4,
                      unless)
        .low;
}

/* The units from claimed up to the limit: negative past it. */
static struct ir_operand room_left(const struct batch *batch, uint32_t lap_bytes,
                                   struct ir_operand released, struct ir_operand claimed)
{
    struct ir_operand limit = ir_with(batch->builder, IR_ADD, released, lap_bytes / RING_UNIT);

    return ir_binary(batch->builder, IR_SUB, limit, claimed);
}

static struct ir_test overflows(const struct batch *batch, struct ir_operand room)
{
    return ir_test(ir_binary(batch->builder, IR_SUB, room, units_of(batch)), IR_GT,
                   ir_constant(INT32_MAX));
}

static struct ir_operand from_leader(const struct batch *batch, struct ir_operand value)
{
    return ir_binary(batch->builder, IR_SHUFFLE, value,
                     ir_unary(batch->builder, IR_HIGHEST_BIT, batch->lanes));
}

/* Not 0 in the lanes that get no room. Claims that are yet to be taken back look like records, so
 * without the look beforehand a stream of them could keep an empty shard full. */
static struct ir_operand claim_in_common(const struct batch *batch, struct ir_operand line)
{
    struct ir_builder *builder = batch->builder;
    uint32_t lap = batch->shape.common_bytes;
    struct ir_operand released = load_released(batch, line, batch->follower);
    struct ir_wide seen =
        batch_load(batch->lowering, batch->map, ir_with(builder, IR_ADD, line, WRITER(claimed)), 4,
                   batch->follower);
    struct ir_operand hopeless = ir_or_where(
        builder, batch->follower, overflows(batch, room_left(batch, lap, released, seen.low)));
    struct ir_insn add = addition(batch, WRITER(claimed), 4, units_of(batch), hopeless);
    struct ir_operand claimed = lower_access(batch->lowering, add, line, true).low;
    struct ir_test full = overflows(batch, room_left(batch, lap, released, claimed));

    add.src[IR_DATA_LOW] = ir_binary(builder, IR_SUB, ir_constant(0), units_of(batch));
    add.src[IR_UNLESS] = ir_select(builder, full, hopeless, ir_constant(1));
    lower_access(batch->lowering, add, line, false);
    return ir_or_where(builder, hopeless, full);
}

static struct ir_operand place_in_common(const struct batch *batch)
{
    struct ir_builder *builder = batch->builder;
    const struct ring_shape *shape = &batch->shape;
    struct ir_operand line = ir_constant(shape->home_count * RING_LINE_BYTES);
    struct ir_operand refused = claim_in_common(batch, line);
    struct ir_wide head = lower_access(
        batch->lowering, addition(batch, WRITER(head), 8, batch->bytes, refused), line, true);
    struct ir_wide place =
        ir_arithmetic(builder, EBPF_MOD, true, head, ir_wide_constant(shape->common_bytes));
    struct ir_operand start =
        ir_with(builder, IR_ADD, place.low,
                ring_shard_offset(shape, shape->home_count) - shape->data_offset);

    start = from_leader(batch, ir_select(builder, ir_test(refused, IR_EQ, ir_constant(0)), start,
                                         ir_constant(NO_PLACE)));
    lower_count_loss(batch->lowering, batch->map, LOSS_FULL,
                     ir_with(builder, IR_XOR, start, NO_PLACE));
    return start;
}

/* By the warp's slot as well, so that the homes fill evenly however few SMs send. */
static struct ir_operand choose_home(const struct batch *batch)
{
    enum { SLOTS = 64 };
    struct ir_builder *builder = batch->builder;
    struct ir_operand by_sm =
        ir_with(builder, IR_MUL, ir_special(builder, IR_SM, 0), SLOTS * GOLDEN_RATIO);
    struct ir_operand by_slot =
        ir_with(builder, IR_MUL, ir_special(builder, IR_WARP_SLOT, 0), GOLDEN_RATIO);

    return ir_with(builder, IR_MUL_HIGH, ir_binary(builder, IR_ADD, by_sm, by_slot),
                   batch->shape.home_count);
}

/* For the warp that closed a home, which is where unless is 0. Not 0 if it still gets no room. */
static struct ir_operand reopen_home(const struct batch *batch, struct ir_operand line,
                                     struct ir_operand claimed, struct ir_operand unless)
{
    struct ir_builder *builder = batch->builder;
    struct ir_operand released = load_released(batch, line, unless);
    struct ir_test full =
        overflows(batch, room_left(batch, batch->shape.home_bytes, released, claimed));
    struct ir_insn store = {IR_STORE, .space = IR_RINGS, .size = 8,
                            .offset = batch->map->layout.ring_offset + WRITER(released)};

    store.src[IR_UNLESS] = unless;
    store.src[IR_DATA_LOW] = released;
    store.src[IR_DATA_HIGH] =
        ir_select(builder, full, claimed, ir_binary(builder, IR_ADD, claimed, units_of(batch)));
    lower_access(batch->lowering, store, line, false);
    return ir_or_where(builder, unless, full);
}

static struct ir_operand place_at_home_first(const struct batch *batch)
{
    struct ir_builder *builder = batch->builder;
    const struct ring_shape *shape = &batch->shape;
    struct ir_operand home = choose_home(batch), none = ir_constant(NO_PLACE);
    struct ir_operand line = ir_with(builder, IR_MUL, home, RING_LINE_BYTES);
    struct ir_insn add = addition(batch, WRITER(released), 8, ir_constant(0), batch->follower);

    add.src[IR_DATA_HIGH] = units_of(batch);
    struct ir_wide word = lower_access(batch->lowering, add, line, true);
    struct ir_operand room = room_left(batch, shape->home_bytes, word.low, word.high);
    struct ir_operand place = ir_binary(
        builder, IR_ADD, ir_with(builder, IR_MUL, home, shape->home_bytes + shape->segment_bytes),
        ir_with(builder, IR_AND, ir_with(builder, IR_MUL, word.high, RING_UNIT),
                shape->home_bytes - 1));
    struct ir_operand at_once =
        from_leader(batch, ir_select(builder, overflows(batch, room), none, place));
    struct ir_variable start = ir_variable(builder, at_once);
    struct ir_branch closed = ir_if_rarely(builder, ir_test(at_once, IR_EQ, none));

    struct ir_operand was_closed =
        ir_or_where(builder, batch->follower, ir_test(room, IR_GT, ir_constant(INT32_MAX)));
    struct ir_test reopened =
        ir_test(reopen_home(batch, line, word.high, was_closed), IR_EQ, ir_constant(0));
    struct ir_operand after_all = from_leader(batch, ir_select(builder, reopened, place, none));

    ir_assign(builder, start, after_all);
    struct ir_branch full = ir_if(builder, ir_test(after_all, IR_EQ, none));
    ir_assign(builder, start, place_in_common(batch));
    ir_end_if(builder, &full);
    ir_end_if(builder, &closed);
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
    ir_emit(builder,
            (struct ir_insn){IR_TIMER, .detail = 1, .dst = {time.low.bits, time.high.bits}});
    batch->start = batch->shape.home_count ? place_at_home_first(batch) : place_in_common(batch);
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
    ir_emit(builder, (struct ir_insn){IR_FENCE, .detail = IR_RELEASE});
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
