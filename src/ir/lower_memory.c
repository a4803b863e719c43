/* Loads and stores. A GPU faults on a misaligned access, so each is cut into aligned pieces. */
#include <string.h>

#include "base/util.h"
#include "ir/lower.h"

static void plan_stack_use(struct lowering *lowering, const struct pointer_facts *facts,
                           uint32_t size)
{
    uint32_t end = min_u64(facts->stack_max + size, STACK_BYTES);

    if (!facts->stack || !size)
        return;
    if (facts->stack_min != facts->stack_max) {
        lowering->local_start = min_u64(lowering->local_start, facts->stack_min & ~7u);
        lowering->local_end = max_u64(lowering->local_end, round_up(end, 8));
        return;
    }
    for (uint32_t word = facts->stack_min / 4; 4 * word < end; word++)
        if (!lowering->stack_variable[word])
            lowering->stack_variable[word] = lowering->variable_count++;
}

static void plan_strings(struct lowering *lowering, const struct verified_format *format)
{
    for (uint32_t i = 0; i < format->argument_count; i++)
        plan_stack_use(lowering, &format->strings[i].pointer, format->strings[i].size);
}

void lower_plan_variables(struct lowering *lowering, const struct verified_program *program)
{
    const struct verified_step *end = program->steps + program->step_count;
    unsigned depth = 0;

    for (const struct verified_step *step = program->steps; step < end; step++)
        depth = max_u64(depth, step->depth);
    lowering->variable_count = 2 * (EBPF_FRAME_POINTER + depth * SAVED_REGISTERS);
    lowering->local_start = STACK_BYTES;
    for (const struct verified_step *step = program->steps; step < end; step++) {
        enum ebpf_kind kind = step->insn.kind;

        if (!step->reached)
            continue;
        if (kind == EBPF_LOAD || kind == EBPF_STORE || kind == EBPF_ATOMIC)
            plan_stack_use(lowering, &step->pointers[0], step->insn.size);
        for (unsigned i = 0; kind == EBPF_CALL_HELPER && i < ARRAY_COUNT(step->pointers); i++)
            plan_stack_use(lowering, &step->pointers[i], lower_helper_span(lowering, step, i));
        for (uint32_t i = 0; i < step->format_count; i++)
            plan_strings(lowering, &step->formats[i]);
    }
    lowering->local_start = min_u64(lowering->local_start, lowering->local_end);
}

/* Local memory holds what the application left there. The stack in registers starts as zeroes. */
void lower_clear_stack(struct lowering *lowering, const struct verified_program *program)
{
    bool is_exposed = false;

    for (uint32_t at = 0; at < program->step_count; at++)
        is_exposed |= program->steps[at].reads_unwritten;
    for (uint32_t at = 0; is_exposed && at < lowering->local_end - lowering->local_start; at += 8)
        lower_access(lowering, (struct ir_insn){IR_STORE, .space = IR_LOCAL, .size = 8},
                     ir_constant(at), false);
}

struct ir_wide lower_access(struct lowering *lowering, struct ir_insn access,
                            struct ir_operand address, bool result_used)
{
    struct ir_builder *builder = &lowering->builder;
    struct ir_value_facts sum = ir_facts(builder, address);
    struct ir_operand unless = access.src[IR_UNLESS];
    struct ir_wide result = {0};

    if (!unless.is_value && unless.bits)
        return result;
    access.src[IR_ADDRESS] = sum.base;
    access.offset += sum.addend;
    if (result_used)
        result.low =
            ir_new_value(builder, access.size < 4 ? (1u << 8 * access.size) - 1 : UINT32_MAX);
    if (result_used && access.size == 8)
        result.high = ir_new_value(builder, UINT32_MAX);
    if (access.size < 8)
        access.src[IR_DATA_HIGH] = access.src[IR_EXPECTED_HIGH] = ir_constant(0);
    access.dst[0] = result.low.bits;
    access.dst[1] = result.high.bits;
    ir_emit(builder, access);
    return result;
}

/* The variable that holds a piece of the stack, or NULL if the piece is in memory. */
static struct ir_operand *stack_word(struct lowering *lowering, struct place place)
{
    uint32_t offset = place.facts->stack_min + place.skip;

    if (!place.facts->stack || (offset >= lowering->local_start && offset < lowering->local_end))
        return NULL;
    return &lowering->variables[lowering->stack_variable[offset / 4]];
}

static unsigned byte_in_word(struct place place)
{
    return (place.facts->stack_min + place.skip) % 4;
}

/* An element that a probe picks by both its SM and its warp's slot is taken to be the warp's own,
 * which no other SM writes. That is how a time gets from a kernel's entry to its exit. A hash
 * map's value never is: whoever inserted it has written all of it. */
static bool is_warps_own(const struct lowering *lowering, uint64_t maps, struct ir_operand address)
{
    const uint32_t both = 1u << IR_SM | 1u << IR_WARP_SLOT;

    for (; maps; maps &= maps - 1)
        if (map_kind_of(lowering->maps->maps[__builtin_ctzll(maps)].type) == KIND_HASH)
            return false;
    return (ir_facts(&lowering->builder, address).specials & both) == both;
}

static bool may_be_cached(const struct lowering *lowering, uint64_t maps)
{
    maps &= ~map_set_of_type(lowering->maps, MAP_SCRATCH);
    while (maps && lowering->maps->maps[__builtin_ctzll(maps)].frozen)
        maps &= maps - 1;
    return !maps;
}

static struct ir_wide access_memory(struct lowering *lowering, enum ir_op op, struct place place,
                                    unsigned size, struct ir_wide value)
{
    const struct pointer_facts *facts = place.facts;
    struct ir_insn access = {op, .space = lower_space_at(lowering, place), .size = size,
                             .offset = place.skip};
    struct ir_operand address = place.address.low;

    if (facts->stack) {
        access.offset -= lowering->local_start;
        if (facts->stack_min == facts->stack_max)
            address = ir_constant(facts->stack_min);
    }
    if (op == IR_LOAD && access.space == IR_MAPS &&
        (is_warps_own(lowering, facts->maps, address) || may_be_cached(lowering, facts->maps)))
        access.detail = IR_CACHED;
    access.src[IR_UNLESS] = place.unless;
    access.src[IR_DATA_LOW] = value.low;
    access.src[IR_DATA_HIGH] = value.high;
    return lower_access(lowering, access, address, op == IR_LOAD);
}

static bool read_frozen(const struct lowering *lowering, struct place place, unsigned size,
                        uint64_t *bits)
{
    if (lowering->builder.literal || place.address.low.is_value ||
        !is_power_of_two(place.facts->maps))
        return false;

    const struct map *map = &lowering->maps->maps[__builtin_ctzll(place.facts->maps)];
    uint32_t offset = place.address.low.bits + place.skip - map->layout.offset;
    if (!map->frozen || !range_fits(offset, size, (uint64_t)map->value_size * map->max_entries))
        return false;
    *bits = 0;
    if (map->initial)
        memcpy(bits, map->initial + offset, size);
    return true;
}

static struct ir_wide load_piece(struct lowering *lowering, struct place place, unsigned size)
{
    struct ir_builder *builder = &lowering->builder;
    struct ir_operand *word = stack_word(lowering, place);
    uint64_t bits;

    if (read_frozen(lowering, place, size, &bits))
        return ir_wide_constant(bits);
    if (!word)
        return access_memory(lowering, IR_LOAD, place, size, ir_wide_constant(0));
    if (size < 4)
        return ir_truncate(
            builder, ir_widen(ir_with(builder, IR_SHR, *word, 8 * byte_in_word(place))), size);
    if (size == 4)
        return ir_widen(*word);
    place.skip += 4;
    return (struct ir_wide){*word, *stack_word(lowering, place)};
}

static void store_in_word(struct lowering *lowering, struct place place, unsigned size,
                          struct ir_operand value)
{
    struct ir_builder *builder = &lowering->builder;
    struct ir_operand *word = stack_word(lowering, place);

    if (size < 4) {
        uint32_t selector = 0;

        for (unsigned byte = 0; byte < 4; byte++) {
            unsigned in_value = byte - byte_in_word(place);

            selector |= (in_value < size ? 4 + in_value : byte) << 4 * byte;
        }
        value = ir_ternary(builder, IR_PERMUTE, *word, value, ir_constant(selector));
    }
    if (!ir_is(place.unless, 0))
        value = ir_select(builder, ir_test(place.unless, IR_EQ, ir_constant(0)), value, *word);
    *word = value;
}

static void store_piece(struct lowering *lowering, struct place place, unsigned size,
                        struct ir_wide value)
{
    if (!stack_word(lowering, place)) {
        access_memory(lowering, IR_STORE, place, size, value);
        return;
    }
    store_in_word(lowering, place, size, value.low);
    place.skip += 4;
    if (size == 8)
        store_in_word(lowering, place, 4, value.high);
}

static unsigned piece_size(struct place place, unsigned size)
{
    unsigned limits = place.facts->alignment | place.skip | size;

    return limits & -limits;
}

static struct ir_wide load_in_one_space(struct lowering *lowering, struct place place,
                                        unsigned size)
{
    struct ir_builder *builder = &lowering->builder;
    unsigned piece = piece_size(place, size);
    struct ir_wide value = load_piece(lowering, place, piece);

    for (unsigned done = piece; done < size; done += piece) {
        place.skip += piece;
        struct ir_wide part =
            ir_arithmetic(builder, EBPF_LSH, true, load_piece(lowering, place, piece),
                          ir_wide_constant(8 * done));
        value = ir_arithmetic(builder, EBPF_OR, true, value, part);
    }
    return value;
}

static void store_in_one_space(struct lowering *lowering, struct place place, unsigned size,
                               struct ir_wide value)
{
    unsigned piece = piece_size(place, size);

    store_piece(lowering, place, piece, value);
    for (unsigned done = piece; done < size; done += piece) {
        place.skip += piece;
        store_piece(
            lowering, place, piece,
            ir_arithmetic(&lowering->builder, EBPF_RSH, true, value, ir_wide_constant(8 * done)));
    }
}

struct ir_wide lower_load(struct lowering *lowering, struct place place, unsigned size)
{
    struct place_parts parts;
    struct ir_wide value = {0};

    if (place.facts->context)
        return lower_context_load(lowering, place, size);
    lower_split(lowering, place, 0, &parts);
    for (unsigned i = 0; i < parts.count; i++)
        value = lower_join_part(lowering, &parts, i,
                                load_in_one_space(lowering, parts.items[i].place, size), value);
    return value;
}

void lower_store(struct lowering *lowering, struct place place, unsigned size, struct ir_wide value)
{
    struct place_parts parts;

    lower_split(lowering, place, 0, &parts);
    for (unsigned i = 0; i < parts.count; i++)
        store_in_one_space(lowering, parts.items[i].place, size, value);
}
