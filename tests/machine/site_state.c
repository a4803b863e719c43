#include "machine/site_state.h"

#include "base/util.h"

/* Tokens below CELL_COUNT are the kernel's cells. PACKED plus a mask is those of its predicates. */
enum { PACKED = 0x400, LOST = 0xffff, STACK_POINTER = 1, MAX_CALL_DEPTH = 8 };

/* What a walk knows of the lanes: 0, or 1 + the condition under which the cell has been rewritten.
 */
enum { NOT_REWRITTEN };

void site_state_reset(struct site_state *state)
{
    for (unsigned cell = 0; cell < CELL_COUNT; cell++)
        state->cells[cell] = cell;
    for (unsigned word = 0; word <= SITE_STATE_STACK_WORDS; word++)
        state->stack[word] = LOST;
}

static bool is_unguarded(const struct instruction *instruction)
{
    return predicate_is(&instruction->operands[SLOT_GUARD], true);
}

/* SITE_STATE_STACK_WORDS unless the access is at a fixed place below the stack pointer. */
static unsigned stack_word(const struct instruction *access, unsigned part)
{
    const struct operand *base = &access->operands[SLOT_A];
    uint64_t word = (uint64_t)(-access->offset - 1) / 4 - part;
    bool fixed = access->space == SPACE_LOCAL && base->width && base->cell == STACK_POINTER;

    return fixed ? min_u64(word, SITE_STATE_STACK_WORDS) : SITE_STATE_STACK_WORDS;
}

static uint16_t token_of_result(struct site_state *state, const struct instruction *instruction,
                                enum slot slot, unsigned part)
{
    const struct operand *source = &instruction->operands[SLOT_A];
    unsigned intact = 0;

    if (!is_unguarded(instruction))
        return LOST;
    switch (instruction->operation) {
    case OP_LOAD:
        return instruction->size >= 4 ? state->stack[stack_word(instruction, part)] : LOST;
    case OP_PACK_PREDICATES:
        for (unsigned cell = CELL_PREDICATE; cell < CELL_UNIFORM_PREDICATE; cell++)
            if (state->cells[cell] == cell &&
                operand_overlaps(&instruction->operands[SLOT_P_IN], cell, 1))
                intact |= 1 << (cell - CELL_PREDICATE);
        return PACKED + intact;
    case OP_UNPACK_PREDICATES:
        intact = source->width ? state->cells[source->cell] - PACKED : 0;
        return intact < 0x80 && intact >> part & 1 ? instruction->operands[slot].cell + part : LOST;
    default:
        return LOST;
    }
}

void site_state_step(struct site_state *state, const struct instruction *instruction)
{
    const struct operand *data = &instruction->operands[SLOT_B];

    for (unsigned part = 0; instruction->operation == OP_STORE && 4 * part < instruction->size;
         part++) {
        unsigned word = stack_word(instruction, part);
        bool whole = data->width && instruction->size >= 4 && is_unguarded(instruction);

        if (word < SITE_STATE_STACK_WORDS)
            state->stack[word] = whole ? state->cells[data->cell + part] : LOST;
    }
    for (enum slot slot = 0; slot < RESULT_COUNT; slot++) {
        const struct operand *result = &instruction->operands[slot];

        for (unsigned part = 0; part < result->width; part++)
            if (operand_overlaps(result, result->cell + part, 1))
                state->cells[result->cell + part] = token_of_result(state, instruction, slot, part);
    }
}

static unsigned condition_of(const struct operand *guard)
{
    return guard->width ? 1 + 2 * (guard->cell - CELL_PREDICATE) + guard->negated : NOT_REWRITTEN;
}

static bool touches(const struct instruction *instruction, enum slot first, enum slot end,
                    unsigned cell)
{
    for (enum slot slot = first; slot < end; slot++)
        if (operand_overlaps(&instruction->operands[slot], cell, 1))
            return true;
    return false;
}

/* A search for a read of one cell, in a kernel or in one call of a subroutine. */
struct search {
    unsigned cell;
    bool in_call;
    VEC(size_t) calls; /* that the old value reaches */
    bool returns;      /* with the old value */
};

static int note_call(struct flow *flow, struct search *search, size_t index)
{
    vec_for_each (call, &search->calls)
        if (*call == index)
            return 0;
    return vec_push(&search->calls, index) ? 0 : error_no_memory(flow->error);
}

static int visit_kernel(struct flow *flow, size_t index, unsigned *state, const void *context)
{
    const struct instruction *instruction = &flow_node(flow, index)->instruction;
    struct search *search = *(struct search *const *)context;
    unsigned cell = search->cell, condition = condition_of(&instruction->operands[SLOT_GUARD]);
    bool only_rewritten_lanes = condition && condition == *state;

    if (instruction_has_no_effect(instruction))
        return 1;
    if (touches(instruction, only_rewritten_lanes ? SLOT_GUARD : RESULT_COUNT, SLOT_COUNT, cell))
        return instruction_blame(instruction, index,
                                 error_set(flow->error, EINVAL,
                                           "reads %s, which a stub has overwritten",
                                           cell_name(cell).text),
                                 flow->error);
    if (instruction->operation == OP_CALL && !condition)
        return note_call(flow, search, index);
    if (instruction->operation == OP_RET && !condition && search->in_call) {
        search->returns = true;
        return 0;
    }
    if (touches(instruction, 0, RESULT_COUNT, cell)) {
        if (!condition || (*state && ((condition - 1) ^ (*state - 1)) == 1))
            return 0;
        *state = *state ? *state : condition;
    }
    if (*state && touches(instruction, 0, RESULT_COUNT, CELL_PREDICATE + (*state - 1) / 2))
        *state = NOT_REWRITTEN;
    return 1;
}

/* A subroutine that the search enters returns only to the call that entered it. */
static int find_read(struct flow *kernel, struct search *search, size_t start, unsigned depth)
{
    int status = depth < MAX_CALL_DEPTH
                     ? flow_walk(kernel, start, NOT_REWRITTEN, visit_kernel, &search)
                     : error_set(kernel->error, EILSEQ, "calls nest too deeply");

    for (size_t i = 0; i < search->calls.count && !status; i++) {
        size_t call = search->calls.items[i];
        struct search inner = {search->cell, .in_call = true};

        status = find_read(kernel, &inner,
                           call + (size_t)flow_node(kernel, call)->instruction.offset, depth + 1);
        if (!status && inner.returns)
            status = flow_walk(kernel, call + 1, NOT_REWRITTEN, visit_kernel, &search);
    }
    vec_free(&search->calls);
    return status;
}

struct writes {
    struct site_kernel *kernel;
    unsigned cell;
};

/* The state says whether the cell has been written. */
static int visit_from_start(struct flow *flow, size_t index, unsigned *state, const void *context)
{
    const struct writes *writes = context;

    writes->kernel->has_value[writes->cell][index] |= *state;
    *state |= touches(&flow_node(flow, index)->instruction, 0, RESULT_COUNT, writes->cell);
    return 1;
}

/* Compilers read registers that they never wrote, in lanes whose result does not matter. */
static int find_writes(struct site_kernel *kernel, unsigned cell)
{
    struct flow *flow = &kernel->flow;

    if (kernel->has_value[cell])
        return 0;
    kernel->has_value[cell] = arena_alloc(&flow->arena, flow->text.count, sizeof(bool));
    if (!kernel->has_value[cell])
        return error_no_memory(flow->error);
    return flow_walk(flow, 0, false, visit_from_start, &(struct writes){kernel, cell});
}

int site_state_check(const struct site_state *state, struct site_kernel *kernel, size_t index)
{
    int status = 0;

    for (unsigned cell = 0; cell < CELL_COUNT && !status; cell++) {
        if (state->cells[cell] == cell)
            continue;
        status = find_writes(kernel, cell);
        if (!status && kernel->has_value[cell][index])
            status = find_read(&kernel->flow, &(struct search){.cell = cell}, index, 0);
    }
    return status;
}
