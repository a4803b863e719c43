/* Arrays: shared ones, and those with a value for each thread. */
#include "abi/helper.h"
#include "ir/lower_call.h"

enum { KEY_BYTES = 4, UPDATE_IF_NEW = 1, LAST_UPDATE_FLAG = 2 };

/* z * W * H + y * W + x over the whole launch, or UINT32_MAX if that takes more than 32 bits. */
static struct ir_operand thread_number(struct ir_builder *builder)
{
    struct ir_operand size[3], extent[2], block[3], inside[3], position[3];

    for (unsigned axis = 0; axis < 3; axis++) {
        size[axis] = ir_special(builder, IR_BLOCK_SIZE, axis);
        block[axis] = ir_special(builder, IR_BLOCK_INDEX, axis);
        inside[axis] = ir_special(builder, IR_THREAD_INDEX, axis);
        position[axis] = ir_binary(
            builder, IR_ADD, ir_binary(builder, IR_MUL, block[axis], size[axis]), inside[axis]);
    }
    /* By CUDA's limits only x and the width can overflow on their own. */
    struct ir_operand blocks_across = ir_special(builder, IR_GRID_SIZE, 0);
    struct ir_operand too_wide = ir_binary(builder, IR_MUL_HIGH, blocks_across, size[0]);
    struct ir_operand overflow = ir_binary(builder, IR_MUL_HIGH, block[0], size[0]);
    struct ir_operand number = position[2];

    extent[0] =
        ir_select(builder, ir_test(too_wide, IR_EQ, ir_constant(0)),
                  ir_binary(builder, IR_MUL, blocks_across, size[0]), ir_constant(UINT32_MAX));
    extent[1] = ir_binary(builder, IR_MUL, ir_special(builder, IR_GRID_SIZE, 1), size[1]);
    overflow = ir_or_where(builder, overflow, ir_test(position[0], IR_LT, inside[0]));
    for (unsigned axis = 2; axis--;) {
        overflow = ir_binary(builder, IR_OR, overflow,
                             ir_binary(builder, IR_MUL_HIGH, number, extent[axis]));
        number = ir_binary(builder, IR_ADD, ir_binary(builder, IR_MUL, number, extent[axis]),
                           position[axis]);
        overflow = ir_or_where(builder, overflow, ir_test(number, IR_LT, position[axis]));
    }
    return ir_select(builder, ir_test(overflow, IR_EQ, ir_constant(0)), number,
                     ir_constant(UINT32_MAX));
}

struct element {
    struct ir_operand offset;
    struct ir_operand failure; /* a negative errno where there is no such element */
};

static struct ir_operand fail_where(struct ir_builder *builder, struct ir_operand failure,
                                    struct ir_test test, int code)
{
    return ir_select(builder, test, ir_constant(-code), failure);
}

/* refusal is the caller's own failure, or 0. A thread past the count is a loss only if the call
 * would otherwise have succeeded. */
static struct element find_element(const struct call *call, struct ir_operand refusal)
{
    struct ir_builder *builder = call->builder;
    const struct map *map = call->map;
    struct ir_operand index =
        lower_load(call->lowering, call_pointee(call, KEY_ARGUMENT), KEY_BYTES).low;
    struct ir_operand failure =
        fail_where(builder, refusal, ir_test(index, IR_GE, ir_constant(map->max_entries)), E2BIG);

    if (map_kind_of(map->type) == KIND_THREAD_ARRAY) {
        struct ir_operand thread = thread_number(builder), count = ir_constant(map->thread_count);
        struct ir_operand spared = ir_or_where(builder, failure, ir_test(thread, IR_LT, count));

        lower_count_loss(call->lowering, map, LOSS_NO_THREAD, spared);
        failure = fail_where(builder, failure, ir_test(spared, IR_EQ, ir_constant(0)), E2BIG);
        index = ir_binary(builder, IR_ADD, ir_binary(builder, IR_MUL, index, count), thread);
    }
    return (struct element){ir_with(builder, IR_ADD,
                                    ir_with(builder, IR_MUL, index, map->value_size),
                                    map->layout.offset),
                            failure};
}

static struct ir_wide address_of(struct element element)
{
    return (struct ir_wide){element.offset, ir_constant(SPACE_MAPS)};
}

static struct ir_wide lookup(const struct call *call)
{
    struct element element = find_element(call, ir_constant(0));

    return ir_select_wide(call->builder, ir_test(element.failure, IR_EQ, ir_constant(0)),
                          address_of(element), ir_wide_constant(0));
}

static struct ir_wide update(const struct call *call)
{
    struct ir_builder *builder = call->builder;
    struct ir_wide flags = call_argument(call, FLAGS_ARGUMENT);
    struct ir_test bad_flags =
        ir_compare(builder, EBPF_GT, true, flags, ir_wide_constant(LAST_UPDATE_FLAG));
    struct ir_operand refusal = fail_where(
        builder, ir_constant(0), ir_test(flags.low, IR_EQ, ir_constant(UPDATE_IF_NEW)), EEXIST);
    struct element element = find_element(call, fail_where(builder, refusal, bad_flags, EINVAL));
    struct ir_operand failure = fail_where(builder, element.failure, bad_flags, EINVAL);
    struct pointer_facts value = {.maps = lower_map_bit(call->lowering, call->map),
                                  .alignment = map_value_alignment(call->map)};

    if (call->map->value_size % 16 == 0)
        value.alignment = 16;
    lower_copy(call->lowering, (struct place){&value, address_of(element), .unless = failure},
               call_pointee(call, VALUE_ARGUMENT), call->map->value_size);
    return ir_sign_extend(builder, ir_widen(failure), 4);
}

struct ir_wide lower_array(const struct call *call)
{
    if (call->step->helper == HELPER_MAP_DELETE)
        return ir_wide_constant(-EINVAL);
    return call->step->helper == HELPER_MAP_LOOKUP ? lookup(call) : update(call);
}
