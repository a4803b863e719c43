/* The table of known instructions. */
#pragma once

#include "machine/decode.h"

/* The operands that an opcode has, at their usual bits. */
enum {
    HAS_D = 1 << 0,
    HAS_A = 1 << 1,
    HAS_B = 1 << 2,
    HAS_C = 1 << 3,
    HAS_P_OUT = 1 << 4,
    HAS_Q_OUT = 1 << 5,
    HAS_P_IN = 1 << 6,
    HAS_Q_IN = 1 << 7,
    HAS_R_IN = 1 << 8,
    NEGATES_A = 1 << 9,
    NEGATES_B = 1 << 10,
    NEGATES_C = 1 << 11,
    HAS_ABSOLUTE = 1 << 12,
    HAS_TARGET = 1 << 13,
    HAS_FORMS = 1 << 14,   /* bits 9..11 say which source is an immediate or uniform register */
    HAS_TWIN = 1 << 15,    /* opcode + 0x80 is the same on uniform registers */
    ALL_UNIFORM = 1 << 16, /* every operand, the guard too */
    UNIFORM_OUT = 1 << 17, /* the results only */
    PAIRS = 1 << 18,       /* registers hold 64 bits */
    CONVERTS = 1 << 19,    /* bits 75..76 and 84..85 size the result and the source */
    OF_FLOATS = 1 << 20,   /* an atomic, whose type is in bits 73..76; it is not emulated */
};

struct opcode {
    word128 modifiers; /* bits outside the operands that may have any value */
    word128 ones;      /* of the remaining bits, those that are set */
    const char *name;
    uint16_t code;
    enum operation operation;
    enum unit unit;
    uint32_t layout;
    enum space space;
};

/* Rows with the same code are tried in order. */
extern const struct opcode opcodes[];
extern const size_t opcode_count;

#define BITS(first, last) ((((word128)2 << ((last) - (first))) - 1) << (first))
#define BIT(bit) BITS(bit, bit)
