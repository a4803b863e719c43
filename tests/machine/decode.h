/* The one decoder that the emulator and the hazard checker share. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "machine/text.h"

/* Registers and predicates of every kind are numbered together, as cells. */
enum {
    CELL_REGISTER = 0,
    CELL_UNIFORM = 256,
    CELL_PREDICATE = 320,
    CELL_UNIFORM_PREDICATE = 328,
    CELL_COUNT = 336,
};

enum { BARRIER_COUNT = 6, BARRIER_NONE = 7 };

/* The first bits of the fields that several files read. */
enum {
    BIT_GUARD = 12,
    BIT_CONDITION = 87,
    BIT_CONTROL = 105,
    BIT_READ_BARRIER = 113,
    BIT_REUSE = 122
};

enum { OPCODE_CALL = 0x944, OPCODE_BRA = 0x947, OPCODE_EXIT = 0x94d };

enum operation {
    OP_TIMING_ONLY, /* operands and timing are known, but the emulator cannot run it */
    OP_NOTHING,
    /* What each lane computes alone. */
    OP_MOV,
    OP_SEL,
    OP_IADD3,
    OP_VIADD,
    OP_IMAD,
    OP_IMAD_WIDE,
    OP_IMAD_HI,
    OP_LEA,
    OP_LOP3,
    OP_PLOP3,
    OP_SHF,
    OP_PRMT,
    OP_SGXT,
    OP_BMSK,
    OP_ISETP,
    OP_IABS,
    OP_MIN_MAX,
    OP_ADD_MIN_MAX,
    OP_POPC,
    OP_FLO,
    OP_BREV,
    OP_FADD,
    OP_FMUL,
    OP_FFMA,
    OP_RECIPROCAL,
    OP_I2F,
    OP_F2I,
    OP_QUERY_SPACE,
    /* Across lanes. */
    OP_SPECIAL,
    OP_VOTE,
    OP_MATCH,
    OP_SHFL,
    OP_REDUX,
    OP_ELECT,
    OP_TO_UNIFORM,
    OP_PACK_PREDICATES,
    OP_UNPACK_PREDICATES,
    /* Memory. */
    OP_LOAD,
    OP_STORE,
    OP_ATOMIC,
    OP_CAS,
    /* Control flow. */
    OP_BRA,
    OP_EXIT,
    OP_CALL,
    OP_RET,
    OP_BSSY,
    OP_BSYNC,
    OP_BREAK,
    OP_WARPSYNC,
    OP_BAR,
};

/* Where an instruction runs, which decides its timing. */
enum unit {
    /* Fixed latency: stalls cover it. */
    UNIT_ALU,
    UNIT_FMA,
    UNIT_WIDE,
    UNIT_CLOCK,
    UNIT_HALF,
    UNIT_DOUBLE,
    UNIT_UNIFORM,
    UNIT_UNIFORM_MOVE,
    UNIT_BRANCH,
    /* Variable latency: barriers cover it. */
    UNIT_GLOBAL,
    UNIT_SHARED,
    UNIT_MATH,
    UNIT_UNIFORM_SPECIAL,
    UNIT_OTHER, /* the only one that keeps no order */
    UNIT_COUNT,
};

enum space { SPACE_NONE, SPACE_GLOBAL, SPACE_LOCAL, SPACE_SHARED, SPACE_CONSTANT, SPACE_GENERIC };

/* Results come first. D is a register; A, B and C are registers or immediates; the base is the
 * uniform register of an address. */
enum slot {
    SLOT_D,
    SLOT_P_OUT,
    SLOT_Q_OUT,
    SLOT_A,
    SLOT_B,
    SLOT_C,
    SLOT_BASE,
    SLOT_P_IN,
    SLOT_Q_IN,
    SLOT_R_IN,
    SLOT_GUARD,
    SLOT_COUNT,
    RESULT_COUNT = SLOT_A,
};

/* width cells from cell on or, with width 0, the constant value. RZ and PT are constants. */
struct operand {
    uint32_t value;
    uint16_t cell;
    uint8_t width;
    uint8_t holes; /* a bit for each of its cells that is left out */
    bool negated : 1, absolute : 1;
};

struct control {
    uint8_t stall, write_barrier, read_barrier, wait, reuse;
    bool stays; /* the yield bit: set, the scheduler stays with this warp */
};

typedef unsigned __int128 word128;

struct instruction {
    word128 word;
    const char *name;
    enum operation operation;
    enum unit unit;
    enum space space;
    struct control control;
    struct operand operands[SLOT_COUNT];
    int64_t offset;  /* of an address in bytes, or of a branch target in instructions from here */
    unsigned size;   /* of an access, in bytes */
    bool descriptor; /* the base describes the access and is not added to the address */
};

/* Bits first to last of a word, at most 64. */
static inline uint64_t word_bits(word128 word, unsigned first, unsigned last)
{
    return (uint64_t)(word >> first) & (UINT64_MAX >> (63 - (last - first)));
}

static inline bool word_bit(word128 word, unsigned bit)
{
    return word >> bit & 1;
}

static inline bool word_is(word128 word, unsigned opcode)
{
    return word_bits(word, 0, 11) == opcode;
}

/* BRA.DIV, which is taken only if the warp has diverged. */
static inline bool instruction_tests_divergence(const struct instruction *instruction)
{
    return instruction->operation == OP_BRA && word_bit(instruction->word, 33);
}

/* BRA.U, which is taken only if every lane that is there would take it. */
static inline bool instruction_needs_all_lanes(const struct instruction *instruction)
{
    return instruction->operation == OP_BRA && word_bits(instruction->word, 32, 33) == 1 &&
           !word_bit(instruction->word, 84);
}

/* BRA.U.ANY, which all lanes take if one would. */
static inline bool instruction_needs_any_lane(const struct instruction *instruction)
{
    return instruction->operation == OP_BRA && word_bits(instruction->word, 32, 33) == 1 &&
           word_bit(instruction->word, 84);
}

/* The barriers that an instruction sets, as a wait mask. */
static inline unsigned control_barriers(struct control control)
{
    return (1u << control.write_barrier | 1u << control.read_barrier) & ((1u << BARRIER_COUNT) - 1);
}

static inline bool unit_is_variable(enum unit unit)
{
    return unit >= UNIT_GLOBAL;
}

static inline bool operand_overlaps(const struct operand *operand, unsigned cell, unsigned width)
{
    if (!operand->holes)
        return operand->width && operand->cell < cell + width &&
               cell < operand->cell + operand->width;
    for (unsigned part = 0; part < operand->width; part++)
        if (!(operand->holes >> part & 1) && operand->cell + part - cell < width)
            return true;
    return false;
}

static inline bool cell_is_uniform(unsigned cell)
{
    return cell >= CELL_UNIFORM_PREDICATE || (cell >= CELL_UNIFORM && cell < CELL_PREDICATE);
}

/* Equal but for scheduling control. */
static inline bool words_do_the_same(word128 a, word128 b)
{
    return !((a ^ b) << (128 - BIT_CONTROL));
}

/* Whether a predicate operand is the constant value. */
static inline bool predicate_is(const struct operand *predicate, bool value)
{
    return !predicate->width && (predicate->value != predicate->negated) == value;
}

/* A drain that never executes, or a computation whose results are all discarded. */
static inline bool instruction_has_no_effect(const struct instruction *instruction)
{
    const struct operand *operands = instruction->operands;

    return predicate_is(&operands[SLOT_GUARD], false) ||
           (instruction->operation < OP_LOAD && !instruction->space && !operands[SLOT_D].width &&
            !operands[SLOT_P_OUT].width && !operands[SLOT_Q_OUT].width);
}

word128 text_word(struct machine_text text, size_t index);
struct control word_control(word128 word);

/* Returns 0, or -EILSEQ for an unknown opcode or modifier or a misaligned register pair. An unknown
 * opcode that never executes is read as having no operands. */
int instruction_decode(struct machine_text text, size_t index, struct instruction *out,
                       struct error *error);

/* Refuses a register at or past register_count - 2. */
int instruction_check_registers(const struct instruction *instruction, unsigned register_count,
                                struct error *error);

/* Puts the instruction's name and byte offset before the error's text, and returns status. */
int instruction_blame(const struct instruction *instruction, size_t index, int status,
                      struct error *error);

struct cell_name {
    char text[8];
};

struct cell_name cell_name(unsigned cell);
