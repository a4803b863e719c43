#include "machine/decode.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/util.h"
#include "machine/opcodes.h"

enum { BIT_UNIFORM = 91, TWIN_DISTANCE = 0x80, RZ = 255, URZ = 63, PT = 7, NEVER = 15 };

/* Which source is not a plain register. That one is encoded at bit 32. */
enum form {
    FORM_REGISTERS = 1,
    FORM_IMMEDIATE_C = 2,
    FORM_IMMEDIATE_B = 4,
    FORM_UNIFORM_B = 6,
    FORM_UNIFORM_C = 7,
};

/* One attempt to read a word as one row of the table. */
struct reading {
    struct instruction *out;
    uint32_t layout;
    word128 taken; /* the bits explained so far */
    bool invalid;
};

word128 text_word(struct machine_text text, size_t index)
{
    word128 word;

    memcpy(&word, (const char *)text.code + index * sizeof word, sizeof word);
    return word;
}

struct control word_control(word128 word)
{
    return (struct control){.stall = word_bits(word, BIT_CONTROL, 108),
                            .stays = word_bit(word, 109),
                            .write_barrier = word_bits(word, 110, 112),
                            .read_barrier = word_bits(word, 113, 115),
                            .wait = word_bits(word, 116, 121),
                            .reuse = word_bits(word, BIT_REUSE, 125)};
}

static uint64_t take(struct reading *reading, unsigned first, unsigned last)
{
    reading->taken |= BITS(first, last);
    return word_bits(reading->out->word, first, last);
}

static int64_t take_signed(struct reading *reading, unsigned first, unsigned last)
{
    uint64_t sign = UINT64_C(1) << (last - first);

    return (int64_t)((take(reading, first, last) ^ sign) - sign);
}

static struct operand take_register(struct reading *reading, unsigned first, bool uniform)
{
    unsigned number = take(reading, first, first + (uniform ? 5 : 7));

    if (number == (uniform ? URZ : RZ))
        return (struct operand){0};
    return (struct operand){.cell = (uniform ? CELL_UNIFORM : CELL_REGISTER) + number,
                            .width = reading->layout & PAIRS ? 2 : 1};
}

static struct operand take_predicate(struct reading *reading, unsigned first, bool uniform)
{
    unsigned number = take(reading, first, first + 2);

    if (number == PT)
        return (struct operand){.value = 1};
    return (struct operand){.cell = (uniform ? CELL_UNIFORM_PREDICATE : CELL_PREDICATE) + number,
                            .width = 1};
}

static struct operand take_condition(struct reading *reading, unsigned first, bool uniform)
{
    struct operand condition = take_predicate(reading, first, uniform);

    condition.negated = take(reading, first + 3, first + 3);
    return condition;
}

/* The sign bits belong to the place where a source is encoded, whichever source it is. */
static void take_source(struct reading *reading, enum slot slot, unsigned first, bool uniform)
{
    struct operand *source = &reading->out->operands[slot];
    unsigned negate = first == 24 ? 72 : first == 32 ? 63 : 75;
    unsigned absolute = first == 24 ? 73 : negate - 1;

    *source = take_register(reading, first, uniform);
    if (reading->layout & NEGATES_A << (slot - SLOT_A))
        source->negated = take(reading, negate, negate);
    if (reading->layout & HAS_ABSOLUTE)
        source->absolute = take(reading, absolute, absolute);
}

static void take_b_and_c(struct reading *reading, bool uniform)
{
    enum form form = reading->layout & HAS_FORMS ? take(reading, 9, 11) : FORM_REGISTERS;
    bool has_c = reading->layout & HAS_C;
    bool swapped = has_c && (form == FORM_IMMEDIATE_C || form == FORM_UNIFORM_C);
    enum slot at_32 = swapped ? SLOT_C : SLOT_B;

    if (form == FORM_IMMEDIATE_B || form == FORM_IMMEDIATE_C) {
        reading->out->operands[at_32].value = take(reading, 32, 63);
    } else if (form == FORM_UNIFORM_B || form == FORM_UNIFORM_C) {
        take_source(reading, at_32, 32, true);
        reading->invalid |= !take(reading, BIT_UNIFORM, BIT_UNIFORM);
    } else if (form != FORM_REGISTERS) {
        reading->invalid = true;
    } else if (reading->layout & HAS_B) {
        take_source(reading, at_32, 32, uniform);
    }
    if (has_c)
        take_source(reading, swapped ? SLOT_B : SLOT_C, 64, uniform);
}

static void take_operands(struct reading *reading)
{
    struct operand *operands = reading->out->operands;
    uint32_t layout = reading->layout;
    bool uniform = layout & ALL_UNIFORM, uniform_out = uniform || layout & UNIFORM_OUT;
    bool uniform_r_in = reading->out->operation == OP_PLOP3 && word_bit(reading->out->word, 67);

    operands[SLOT_GUARD] = take_condition(reading, BIT_GUARD, uniform);
    if (layout & HAS_D)
        operands[SLOT_D] = take_register(reading, 16, uniform_out);
    if (layout & HAS_P_OUT)
        operands[SLOT_P_OUT] = take_predicate(reading, 81, uniform_out);
    if (layout & HAS_Q_OUT)
        operands[SLOT_Q_OUT] = take_predicate(reading, 84, uniform_out);
    if (layout & HAS_A)
        take_source(reading, SLOT_A, 24, uniform);
    take_b_and_c(reading, uniform);
    if (layout & HAS_P_IN)
        operands[SLOT_P_IN] = take_condition(reading, BIT_CONDITION, uniform);
    if (layout & HAS_Q_IN)
        operands[SLOT_Q_IN] = take_condition(reading, 77, uniform);
    if (layout & HAS_R_IN)
        operands[SLOT_R_IN] = take_condition(reading, 68, uniform || uniform_r_in);
    if (uniform)
        take(reading, BIT_UNIFORM, BIT_UNIFORM);
}

/* Encoded in 4-byte units from the next instruction, in two pieces. */
static void take_target(struct reading *reading)
{
    int64_t units = take_signed(reading, 34, 81) * 256 + (int64_t)take(reading, 16, 23);

    reading->invalid |= units % 4 != 0;
    reading->out->offset = units / 4 + 1;
}

static void widen(struct operand *operand, unsigned bytes)
{
    if (operand->width && bytes > 4)
        operand->width = bytes / 4;
}

static void take_address(struct reading *reading)
{
    struct instruction *out = reading->out;
    bool atomic = out->operation == OP_ATOMIC;
    bool wide = out->space == SPACE_GLOBAL || out->space == SPACE_GENERIC;
    unsigned pair_bit = atomic && reading->layout & HAS_D ? 70 : 90;
    unsigned descriptor_bit = atomic ? 71 : 76;

    out->offset = take_signed(reading, 40, 63);
    if (!word_bit(out->word, BIT_UNIFORM)) {
        widen(&out->operands[SLOT_A], wide ? 8 : 4);
        return;
    }
    out->operands[SLOT_BASE] = take_register(reading, out->operation == OP_LOAD ? 32 : 64, true);
    if (!wide)
        return;
    widen(&out->operands[SLOT_BASE], 8);
    widen(&out->operands[SLOT_A], take(reading, pair_bit, pair_bit) ? 8 : 4);
    out->descriptor = take(reading, descriptor_bit, descriptor_bit);
    reading->invalid |= out->descriptor && !word_bit(out->word, pair_bit);
}

static void take_access(struct reading *reading)
{
    static const uint8_t plain_sizes[8] = {1, 1, 2, 2, 4, 8, 16}, atomic_sizes[8] = {4, 4, 8, 8};
    static const uint8_t float_sizes[16] = {[9] = 4, [11] = 16, [15] = 8};
    struct instruction *out = reading->out;
    bool plain = out->operation == OP_LOAD || out->operation == OP_STORE;

    out->size = (plain ? plain_sizes : atomic_sizes)[word_bits(out->word, 73, 75)];
    if (reading->layout & OF_FLOATS)
        out->size = float_sizes[word_bits(out->word, 73, 76)];
    reading->invalid |= !out->size || (out->space == SPACE_CONSTANT && out->size > 8);
    widen(&out->operands[SLOT_D], out->size);
    widen(&out->operands[SLOT_B], out->size);
    widen(&out->operands[SLOT_C], out->size);
    if (out->space != SPACE_CONSTANT) {
        take_address(reading);
        return;
    }
    out->offset = (int64_t)take(reading, 38, 53);
    out->operands[SLOT_B].value = take(reading, 54, 58); /* the bank */
}

/* Operands that a modifier adds, removes or widens. */
static void apply_modifiers(struct reading *reading, uint16_t code)
{
    static const struct operand absent;
    struct operand *operands = reading->out->operands;
    word128 word = reading->out->word;

    switch (reading->out->operation) {
    case OP_IMAD_WIDE:
        widen(&operands[SLOT_D], 8);
        /* fall through */
    case OP_IMAD_HI:
        widen(&operands[SLOT_C], 8);
        reading->invalid |= word_bits(word, 9, 11) == FORM_IMMEDIATE_C;
        /* fall through */
    case OP_IMAD:
    case OP_IADD3:
    case OP_LEA:
        reading->invalid |= operands[SLOT_A].negated && operands[SLOT_B].negated;
        reading->invalid |= reading->out->operation == OP_IMAD && operands[SLOT_P_OUT].width;
        if (!word_bit(word, 74)) /* .X */
            operands[SLOT_P_IN] = operands[SLOT_Q_IN] = absent;
        break;
    case OP_ISETP:
        reading->invalid |= word_bits(word, 74, 75) == 3;
        if (!word_bit(word, 72)) /* .EX */
            operands[SLOT_R_IN] = absent;
        break;
    case OP_PACK_PREDICATES:
    case OP_UNPACK_PREDICATES:
        operands[reading->out->operation == OP_PACK_PREDICATES ? SLOT_P_IN : SLOT_P_OUT] =
            (struct operand){.cell = CELL_PREDICATE, .width = PT, .holes = ~take(reading, 32, 39)};
        break;
    case OP_QUERY_SPACE:
        widen(&operands[SLOT_A], 8);
        break;
    case OP_MATCH:
        widen(&operands[SLOT_A], word_bit(word, 73) ? 8 : 4);
        break;
    case OP_SHFL:
        if (!(reading->layout & HAS_B))
            operands[SLOT_B].value = word_bits(word, 53, 57);
        if (!(reading->layout & HAS_C))
            operands[SLOT_C].value = word_bits(word, 40, 52);
        break;
    case OP_BRA:
        if (word_bit(word, BIT_UNIFORM)) /* .DIV's lane mask */
            operands[SLOT_BASE] = take_register(reading, 24, true);
        break;
    default:
        break;
    }
    if (code == 0x029 && word_bits(word, 9, 11) == FORM_REGISTERS) /* DADD adds A and C */
        operands[SLOT_B] = absent;
    else if (code == 0x029)
        operands[word_bits(word, 9, 11) == FORM_UNIFORM_B ? SLOT_C : SLOT_B] = absent;
    if (reading->layout & CONVERTS) {
        widen(&operands[SLOT_D], 1u << word_bits(word, 75, 76));
        widen(&operands[SLOT_B], 1u << word_bits(word, 84, 85));
    }
}

/* The hardware ignores a register field that an instruction does not use: allow RZ there. */
static void take_unused_registers(struct reading *reading, word128 known)
{
    static const unsigned fields[] = {16, 24, 32, 64};

    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        if (!word_bits(known, fields[i], fields[i] + 7) &&
            word_bits(reading->out->word, fields[i], fields[i] + 7) == RZ)
            take(reading, fields[i], fields[i] + 7);
}

static bool read_as(const struct opcode *row, bool twin, word128 word, struct instruction *out)
{
    struct reading reading = {out, row->layout | (twin ? ALL_UNIFORM : 0),
                              .taken = BITS(0, 11) | BITS(BIT_CONTROL, 125) | row->modifiers};

    *out = (struct instruction){.word = word,
                                .name = row->name,
                                .operation = row->operation,
                                .unit = twin ? UNIT_UNIFORM : row->unit,
                                .space = row->space,
                                .control = word_control(word)};
    take_operands(&reading);
    if (row->layout & HAS_TARGET)
        take_target(&reading);
    if (row->space)
        take_access(&reading);
    if (row->layout & OF_FLOATS)
        out->operation = OP_TIMING_ONLY;
    apply_modifiers(&reading, row->code);
    take_unused_registers(&reading, reading.taken | row->ones);
    return !reading.invalid && (word & ~reading.taken) == row->ones;
}

static int check_alignment(const struct instruction *instruction, struct error *error)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const struct operand *operand = &instruction->operands[slot];

        if (operand->width > 1 && operand->cell < CELL_PREDICATE && operand->cell % operand->width)
            return error_set(error, EILSEQ, "misaligned group of %u registers at %s",
                             operand->width, cell_name(operand->cell).text);
    }
    return 0;
}

int instruction_decode(struct machine_text text, size_t index, struct instruction *out,
                       struct error *error)
{
    word128 word = text_word(text, index);
    const char *name = NULL;

    for (const struct opcode *row = opcodes; row < opcodes + opcode_count; row++) {
        /* A row with forms names no form, or the only one that it allows. */
        unsigned code = word_bits(word, 0, row->code >> 9 ? 11 : 8);
        bool twin = row->layout & HAS_TWIN && code == row->code + (unsigned)TWIN_DISTANCE;

        if (code != row->code && !twin)
            continue;
        if (read_as(row, twin, word, out))
            return instruction_blame(out, index, check_alignment(out, error), error);
        name = row->name;
    }
    if (!name && word_bits(word, BIT_GUARD, 15) == NEVER) { /* it can still drain its unit */
        *out = (struct instruction){.word = word,
                                    .name = "@!PT",
                                    .operation = OP_NOTHING,
                                    .unit = UNIT_OTHER,
                                    .control = word_control(word)};
        return 0;
    }
    return error_set(error, EILSEQ, "%s at 0x%zx: unknown %s in %016" PRIx64 " %016" PRIx64,
                     name ? name : "instruction", index * MACHINE_INSTRUCTION_BYTES,
                     name ? "form or modifier" : "opcode", (uint64_t)word, (uint64_t)(word >> 64));
}

int instruction_check_registers(const struct instruction *instruction, unsigned register_count,
                                struct error *error)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const struct operand *operand = &instruction->operands[slot];
        unsigned end = operand->cell + operand->width;

        if (operand->width && operand->cell < CELL_UNIFORM && end + 2 > register_count)
            return error_set(error, EILSEQ, "R%u is beyond a register count of %u", end - 1,
                             register_count);
    }
    return 0;
}

int instruction_blame(const struct instruction *instruction, size_t index, int status,
                      struct error *error)
{
    if (status < 0 && error)
        error_format(error, "%s at 0x%zx: %s", instruction->name, index * MACHINE_INSTRUCTION_BYTES,
                     error->text);
    return status;
}

struct cell_name cell_name(unsigned cell)
{
    static const struct {
        unsigned first;
        const char *prefix;
    } files[] = {{CELL_UNIFORM_PREDICATE, "UP"},
                 {CELL_PREDICATE, "P"},
                 {CELL_UNIFORM, "UR"},
                 {CELL_REGISTER, "R"}};
    struct cell_name name;
    size_t file = 0;

    while (cell < files[file].first)
        file++;
    snprintf(name.text, sizeof name.text, "%.2s%u", files[file].prefix,
             (uint8_t)(cell - files[file].first));
    return name;
}
