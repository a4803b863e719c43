#include "machine/flight.h"

#include "base/util.h"

/* A walk's state: cycles or a barrier mask, and whether the flight's guard has been rewritten. */
enum { STATE_VALUE = 0x3f, STATE_GUARD_CHANGED = 0x40 };

static bool is_borrower(const struct flow *flow, size_t index)
{
    return flow->is_borrower && flow->is_borrower[index];
}

static bool is_exclusive(const struct flow *flow, const struct flight *flight, size_t index,
                         unsigned state)
{
    const struct instruction *other = &flow_node(flow, index)->instruction;
    const struct operand *guard = &other->operands[SLOT_GUARD];

    return instruction_has_no_effect(other) ||
           (!(state & STATE_GUARD_CHANGED) && flight->guard.width && !is_borrower(flow, index) &&
            !is_borrower(flow, flight->origin) && operand_overlaps(guard, flight->guard.cell, 1) &&
            guard->negated != flight->guard.negated);
}

static bool writes_guard(const struct flight *flight, const struct instruction *instruction)
{
    return flight->guard.width &&
           (operand_overlaps(&instruction->operands[SLOT_P_OUT], flight->guard.cell, 1) ||
            operand_overlaps(&instruction->operands[SLOT_Q_OUT], flight->guard.cell, 1));
}

static int report(struct flow *flow, const struct flight *flight, size_t index, const char *verb,
                  unsigned cell)
{
    error_format(flow->error, "%s %s, which %s at 0x%zx %s, %s", verb, cell_name(cell).text,
                 flight->source, flight->origin * MACHINE_INSTRUCTION_BYTES,
                 flight->use.writes ? "writes" : "reads", flow->error->text);
    return index < flow->first ? -EINVAL
                               : instruction_blame(&flow_node(flow, index)->instruction, index,
                                                   -EINVAL, flow->error);
}

static int check_distance(struct flow *flow, const struct flight *flight, size_t index,
                          struct use use, unsigned cell, unsigned elapsed)
{
    unsigned needed = latency_between(flight->use, use, cell);
    const char *verb = index < flow->first ? "the kernel may write"
                       : use.writes        ? "writes"
                                           : "reads";

    if (elapsed >= needed)
        return 0;
    error_format(flow->error, "after %u cycles of the %u needed", elapsed, needed);
    return report(flow, flight, index, verb, cell);
}

static int visit_fixed(struct flow *flow, size_t index, unsigned *state, const void *context)
{
    const struct flight *flight = context;
    unsigned elapsed = *state & STATE_VALUE;

    if (index < flow->first) /* only a load into a register can come straight away */
        return flight->cell >= CELL_UNIFORM
                   ? 0
                   : check_distance(flow, flight, index,
                                    (struct use){(enum port)UNIT_GLOBAL, .writes = true},
                                    flight->cell, elapsed);
    const struct instruction *instruction = &flow_node(flow, index)->instruction;
    bool exclusive = is_exclusive(flow, flight, index, *state);

    for (enum slot slot = exclusive ? SLOT_GUARD : 0; slot < SLOT_COUNT; slot++) {
        const struct operand *operand = &instruction->operands[slot];

        if (!operand_overlaps(operand, flight->cell, flight->width))
            continue;
        unsigned cell = max_u64(operand->cell, flight->cell);
        int status = check_distance(flow, flight, index,
                                    use_of(instruction, slot, cell - operand->cell), cell, elapsed);

        if (status < 0)
            return status;
    }
    *state += control_cycles(instruction->control);
    if (writes_guard(flight, instruction) && !is_borrower(flow, index))
        *state |= STATE_GUARD_CHANGED;
    return (*state & STATE_VALUE) < (flight->use.writes ? LATENCY_LIMIT : READ_LATENCY_LIMIT);
}

int flight_follow_fixed(struct flow *flow, const struct flight *flight, size_t start,
                        unsigned elapsed)
{
    return flow_walk(flow, start, elapsed, visit_fixed, flight);
}

static bool is_memory(int unit)
{
    return unit == UNIT_GLOBAL || unit == UNIT_SHARED;
}

/* The orders that ptxas relies on: a unit takes operands in order, as do the two memory units
 * together, and all but the global unit also finish in order. */
static bool is_behind(const struct flight *flight, const struct instruction *later)
{
    int unit = flight->use.port;

    if (!flight->use.writes && !flight->own_unit_only && is_memory(unit))
        return is_memory(later->unit);
    return (int)later->unit == unit && unit != UNIT_OTHER &&
           !(flight->use.writes && unit == UNIT_GLOBAL);
}

static int visit_variable(struct flow *flow, size_t index, unsigned *state, const void *context)
{
    const struct flight *flight = context;
    const char *why =
        *state & STATE_VALUE ? "without waiting for its barrier" : "and no barrier covers that";

    if (index < flow->first) {
        if (flight->may_leave)
            return 0;
        error_format(flow->error, "%s", why);
        return report(flow, flight, index, "the kernel gets back", flight->cell);
    }
    const struct instruction *instruction = &flow_node(flow, index)->instruction;
    struct control control = instruction->control;
    bool behind = is_behind(flight, instruction);
    enum slot first = is_exclusive(flow, flight, index, *state) ? SLOT_GUARD
                      : behind                                  ? RESULT_COUNT
                                                                : 0;

    if (control.wait & *state)
        return 0;
    for (enum slot slot = first; slot < (flight->use.writes ? SLOT_COUNT : RESULT_COUNT); slot++) {
        const struct operand *operand = &instruction->operands[slot];

        if (!operand_overlaps(operand, flight->cell, flight->width))
            continue;
        error_format(flow->error, "%s", why);
        return report(flow, flight, index, slot < RESULT_COUNT ? "writes" : "reads",
                      max_u64(operand->cell, flight->cell));
    }
    if (flight->use.writes)
        control.read_barrier = BARRIER_NONE;
    if (behind)
        *state |= control_barriers(control);
    if (writes_guard(flight, instruction) && !is_borrower(flow, index))
        *state |= STATE_GUARD_CHANGED;
    return 1;
}

int flight_follow_variable(struct flow *flow, const struct flight *flight, size_t start,
                           unsigned barriers)
{
    return flow_walk(flow, start, barriers, visit_variable, flight);
}

static int follow_operand(struct flow *flow, struct flight flight, enum slot slot, size_t start)
{
    const struct instruction *instruction = &flow_node(flow, flight.origin)->instruction;
    const struct operand *operand = &instruction->operands[slot];
    struct control control = instruction->control;
    int status = 0;

    if (writes_guard(&flight, instruction))
        flight.guard.width = 0;
    /* Predicates and uniform registers are read at issue, whatever the unit. */
    if (unit_is_variable(instruction->unit) &&
        (slot < RESULT_COUNT || operand->cell < CELL_UNIFORM)) {
        flight.cell = operand->cell;
        flight.width = operand->width;
        flight.use = use_of(instruction, slot, 0);
        if (flight.use.writes)
            control.read_barrier = BARRIER_NONE;
        return flight_follow_variable(flow, &flight, start, control_barriers(control));
    }
    for (unsigned part = 0; part < operand->width && !status; part++) {
        if (operand->holes >> part & 1)
            continue;
        flight.cell = operand->cell + part;
        flight.width = 1;
        flight.use = use_of(instruction, slot, part);
        status = flight_follow_fixed(flow, &flight, start, control_cycles(control));
    }
    return status;
}

static int check_control(const struct flow *flow, const struct flow_node *node)
{
    struct control control = node->instruction.control;

    for (size_t i = 0; i < node->successor_count && control_cycles(control) < BARRIER_DELAY; i++)
        if (word_control(text_word(flow->text, node->successors[i])).wait &
            control_barriers(control))
            return error_set(flow->error, EINVAL,
                             "its barrier is waited for within %d cycles, "
                             "before it is raised",
                             BARRIER_DELAY);
    return control_check(&node->instruction, flow->error);
}

static bool is_expected(const struct instruction *instruction, const word128 *expected)
{
    unsigned barrier = expected ? word_control(*expected).write_barrier : BARRIER_NONE;

    return expected && words_do_the_same(instruction->word, *expected) &&
           (barrier == BARRIER_NONE || barrier == instruction->control.write_barrier);
}

static int check_node(struct flow *flow, size_t index, const word128 *expected)
{
    const struct flow_node *node = flow_node(flow, index);
    const struct instruction *instruction = &node->instruction;
    struct flight flight = {.source = instruction->name,
                            .origin = index,
                            .guard = instruction->operands[SLOT_GUARD],
                            .may_leave = is_expected(instruction, expected)};
    int status = instruction_blame(instruction, index, check_control(flow, node), flow->error);

    if (instruction_has_no_effect(instruction))
        return status;
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        for (size_t i = 0;
             i < node->successor_count && instruction->operands[slot].width && !status; i++)
            status = follow_operand(flow, flight, slot, node->successors[i]);
    return status;
}

int flights_check(struct flow *flow, const word128 *expected)
{
    int status = 0;

    for (size_t index = flow->first; index < flow->text.count && !status; index++)
        if (flow_node(flow, index)->instruction.name)
            status = check_node(flow, index, expected);
    return status;
}
