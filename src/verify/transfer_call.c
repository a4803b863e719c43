/* What a helper does to a state, once its checks have passed. */
#include "base/util.h"
#include "verify/step.h"

static struct value lookup_result(struct machine *machine, const struct operation *operation,
                                  const struct state *state)
{
    struct value result = {scalar_constant(0), operation->maps, terms_new_name(&machine->terms),
                           .kind = VALUE_MAP_VALUE, .nullable = true};
    bool may_hit = false;

    if (maps_of_kind(machine->maps, operation->maps, KIND_ARRAY) != operation->maps)
        return result;

    struct bounds key = memory_load(machine, state, &operation->accesses[1].pointer, 4).number.wide;

    result.nullable = false;
    for (uint64_t mask = operation->maps; mask; mask &= mask - 1) {
        may_hit |= key.umin < maps_first(machine->maps, mask)->max_entries;
        result.nullable |= key.umax >= maps_first(machine->maps, mask)->max_entries;
    }
    return may_hit ? result : value_number(scalar_constant(0));
}

static struct value reserve_record(const struct node *node, const struct operation *operation,
                                   struct state *state)
{
    unsigned index = state_free_record(state);

    state->records[index] =
        (struct record){RECORD_UNCHECKED, operation->size_min, operation->size_max, node->pc};
    return (struct value){scalar_constant(0), operation->maps, .kind = VALUE_RECORD, .frame = index,
                          .nullable = true};
}

static struct value call_result(struct machine *machine, const struct node *node,
                                const struct operation *operation, struct state *state)
{
    enum { MAX_ERRNO = 4095 };
    struct scalar length;

    switch (operation->helper->result) {
    case RESULT_VALUE_OR_NULL:
        return lookup_result(machine, operation, state);
    case RESULT_RECORD_OR_NULL:
        return reserve_record(node, operation, state);
    case RESULT_NUMBER:
        return value_number(scalar_range(operation->helper->min, operation->helper->max));
    case RESULT_LENGTH:
        length = scalar_range(0, (uint64_t)operation->size_max + MAX_ERRNO);
        return value_number(scalar_apply(EBPF_SUB, &length, MAX_ERRNO));
    default:
        return value_number(scalar_of_size(8));
    }
}

/* Only the bytes within the least size are sure to be written. */
static void fill_buffer(struct state *state, const struct access *buffer, uint32_t least_size)
{
    const struct bounds *start = &buffer->pointer.number.wide;
    uint32_t sure = start->umin == start->umax ? least_size : 0;

    if (!buffer->size || buffer->pointer.kind != VALUE_STACK)
        return;
    stack_forget(&state->stack, start->umin, start->umax + buffer->size);
    stack_mark_written(&state->stack, start->umin, start->umin + sure);
}

int transfer_call(struct machine *machine, const struct node *node,
                  const struct operation *operation, struct state *state)
{
    const struct helper *helper = operation->helper;

    if (helper->args[0] == ARG_RECORD)
        state_release_record(state, state->registers[1].frame);
    if (helper->args[0] == ARG_OUT_BYTES)
        fill_buffer(state, &operation->accesses[0], operation->size_min);
    unset_registers(state, node);
    state->registers[0] = call_result(machine, node, operation, state);
    for (unsigned i = 0; i < ARRAY_COUNT(helper->out_max); i++)
        if (helper->args[i] == ARG_OUT_U64 &&
            memory_store(state, &operation->accesses[i],
                         value_number(scalar_range(helper->out_min, helper->out_max[i]))))
            return -ENOMEM;
    return 0;
}
