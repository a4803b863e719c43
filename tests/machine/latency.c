/* The figures are the least that ptxas 13.0 leaves in the sm_90 code of cuBLAS, cuRAND, cuSPARSE
 * and cuSOLVER. Pairs that are rare there follow the sm_80 tables of Mesa's NAK. */
#include "machine/latency.h"

enum { MIN_BRANCH_STALL = 5, MAX_STAYING_STALL = 11 };

static bool is_variable(enum port port)
{
    return (int)port < UNIT_COUNT && unit_is_variable((enum unit)port);
}

struct use use_of(const struct instruction *instruction, enum slot slot, unsigned part)
{
    struct use use = {(enum port)instruction->unit, slot < RESULT_COUNT,
                      instruction->operation == OP_PACK_PREDICATES};
    bool wide = instruction->unit == UNIT_WIDE;

    if (slot == SLOT_GUARD || (instruction->operation == OP_VOTE && slot == SLOT_P_IN))
        use.port = PORT_EARLY;
    else if (wide && slot == SLOT_D && (part || instruction->operation == OP_IMAD_HI))
        use.port = PORT_PRODUCT_HIGH;
    else if (wide && slot == SLOT_C && part)
        use.port = PORT_ADDEND_HIGH;
    else if (wide && slot != SLOT_D && slot != SLOT_A && slot != SLOT_B)
        use.port = (enum port)UNIT_FMA;
    return use;
}

static unsigned register_read_after_write(int writer, int reader)
{
    enum { ALU, FMA, WIDE, ADDEND_HIGH, HALF, DOUBLE, MEMORY, QUEUED, COLUMNS };
    static const uint8_t column[PORT_COUNT] = {
        [UNIT_ALU] = ALU,       [UNIT_FMA] = FMA,       [UNIT_WIDE] = WIDE,
        [UNIT_HALF] = HALF,     [UNIT_DOUBLE] = DOUBLE, [PORT_ADDEND_HIGH] = ADDEND_HIGH,
        [UNIT_GLOBAL] = MEMORY, [UNIT_SHARED] = MEMORY, [UNIT_BRANCH] = QUEUED,
        [UNIT_MATH] = QUEUED,   [UNIT_OTHER] = QUEUED};
    /* clang-format off */
    static const uint8_t cycles[PORT_COUNT][COLUMNS] = {
        [UNIT_ALU]          = { 4,  5,  5, 3,  5, 6, 5, 4},
        [UNIT_FMA]          = { 5,  4,  4, 2,  5, 6, 5, 4},
        [UNIT_WIDE]         = { 3,  2,  4, 2,  3, 6, 5, 4},
        [PORT_PRODUCT_HIGH] = { 5,  4,  6, 2,  5, 6, 5, 4},
        [UNIT_CLOCK]        = { 6,  6,  6, 4,  6, 6, 5, 4},
        [UNIT_HALF]         = { 5,  5,  5, 3,  4, 6, 5, 4},
        [UNIT_DOUBLE]       = {10, 10, 10, 8, 10, 8, 7, 6},
    };
    /* clang-format on */

    return cycles[writer][column[reader]];
}

static unsigned register_write_after_write(int first, int second)
{
    if (is_variable(second))
        return first == UNIT_DOUBLE ? 10 : 6;
    if (first == UNIT_DOUBLE)
        return second == UNIT_DOUBLE ? 2 : second == UNIT_CLOCK ? 4 : 6;
    if (second == UNIT_WIDE) /* the lower half lands early */
        return first == UNIT_CLOCK ? 4 : first == UNIT_ALU || first == UNIT_HALF ? 3 : 2;
    return first == UNIT_CLOCK && (second == UNIT_ALU || second == UNIT_FMA) ? 2 : 1;
}

static unsigned predicate_read_after_write(int writer, int reader)
{
    bool near = reader == UNIT_ALU || reader == UNIT_FMA;

    if (writer == UNIT_DOUBLE)
        return near || reader == UNIT_DOUBLE ? 6 : 14;
    if (!near)
        return 13;
    return writer == reader ? 4 : 5;
}

static unsigned predicate_write_after_write(int first, int second)
{
    if (is_variable(second))
        return 12;
    if (first == UNIT_DOUBLE)
        return second == UNIT_DOUBLE ? 1 : 2;
    return second == UNIT_DOUBLE ? 7 : 1;
}

static unsigned uniform_read_after_write(int writer, int reader)
{
    if (writer == UNIT_UNIFORM_MOVE)
        return reader == UNIT_BRANCH ? 3 : 2;
    if (reader == UNIT_UNIFORM || reader == UNIT_UNIFORM_MOVE)
        return reader == UNIT_UNIFORM ? 4 : 7;
    return reader == UNIT_BRANCH ? 10 : is_variable(reader) ? 9 : 6;
}

static unsigned uniform_write_after_write(int first, int second)
{
    if (is_variable(second))
        return first == UNIT_UNIFORM ? 11 : 4;
    return first == UNIT_UNIFORM && second == UNIT_UNIFORM_MOVE ? 7 : 1;
}

static unsigned uniform_predicate_read_after_write(int writer, int reader)
{
    if (writer == UNIT_UNIFORM_MOVE)
        return reader == PORT_EARLY ? 5 : 1;
    return reader == PORT_EARLY ? 11 : reader == UNIT_UNIFORM ? 4 : 6;
}

static unsigned write_after_read(int reader, int writer, unsigned cell)
{
    if (cell < CELL_UNIFORM)
        return is_variable(writer) && reader != UNIT_DOUBLE ? 2 : 1;
    return reader == UNIT_UNIFORM && writer == UNIT_UNIFORM_MOVE ? 3 : 1;
}

unsigned latency_between(struct use first, struct use second, unsigned cell)
{
    if (!first.writes)
        return second.writes ? write_after_read(first.port, second.port, cell) : 0;
    if (first.lands_early && second.writes && !is_variable(second.port))
        return 1;
    if (cell < CELL_UNIFORM)
        return (second.writes ? register_write_after_write
                              : register_read_after_write)(first.port, second.port);
    if (cell >= CELL_PREDICATE && cell < CELL_UNIFORM_PREDICATE)
        return (second.writes ? predicate_write_after_write
                              : predicate_read_after_write)(first.port, second.port);
    if (second.writes)
        return uniform_write_after_write(first.port, second.port);
    return (cell < CELL_PREDICATE ? uniform_read_after_write
                                  : uniform_predicate_read_after_write)(first.port, second.port);
}

unsigned control_cycles(struct control control)
{
    return control.stall ? control.stall : LATENCY_LIMIT;
}

int control_check(const struct instruction *instruction, struct error *error)
{
    struct control control = instruction->control;
    enum operation operation = instruction->operation;

    if (control.stays && (!control.stall || control.stall > MAX_STAYING_STALL))
        return error_set(error, EINVAL, "a stall of %u must yield", control.stall);
    if (control.write_barrier == BARRIER_COUNT || control.read_barrier == BARRIER_COUNT)
        return error_set(error, EINVAL, "there is no barrier %d", BARRIER_COUNT);
    if ((operation == OP_BRA || operation == OP_EXIT) && control_cycles(control) < MIN_BRANCH_STALL)
        return error_set(error, EINVAL, "a branch needs a stall of %d", MIN_BRANCH_STALL);
    if (control_barriers(control) && instruction->unit < UNIT_DOUBLE)
        return error_set(error, EINVAL, "a fixed-latency instruction cannot set a barrier");
    return 0;
}
