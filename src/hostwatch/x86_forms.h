/* What each opcode does with its memory operand. */
#pragma once

#include "hostwatch/x86.h"

enum x86_map { MAP_PLAIN, MAP_0F, MAP_0F38, MAP_0F3A, MAP_COUNT };

/* The prefix that is part of the opcode. */
enum { P_NONE = 1, P_66 = 2, P_F3 = 4, P_F2 = 8, P_PACKED = 3, P_SCALAR = 12, P_ANY = 15 };

/* A size is a number of bytes, or one of these. */
enum {
    OPERAND = 1000, /* 2, 4 or 8 */
    PUSHED,         /* 2 or 8 */
    W_1_2,          /* by the W bit */
    W_1_4,
    W_2_8,
    W_4_8,
    W_8_16,
    FULL, /* of the vector's length */
    HALF,
    QUARTER,
    EIGHTH,
    W_HALF_FULL,
    DUPLICATED, /* movddup */
};

enum {
    WRITES = 1 << 0,
    PLAIN = 1 << 1,
    LOCKED = 1 << 2,
    IMM8 = 1 << 3,
    IMM32 = 1 << 4,   /* 2 bytes with a 16-bit operand */
    MMX = 1 << 5,     /* without a prefix, the size is 8 */
    GENERAL = 1 << 6, /* in a map of vector instructions, but not one */
    NOT_LEGACY = 1 << 7,
    NOT_VEX = 1 << 8,
    NOT_EVEX = 1 << 9,
    ONLY_LEGACY = NOT_VEX | NOT_EVEX,
    ONLY_VEX = NOT_LEGACY | NOT_EVEX,
    ONLY_EVEX = NOT_LEGACY | NOT_VEX,
};

struct x86_form {
    uint8_t first, last, prefixes;
    uint16_t size;
    uint16_t element; /* what a bit of a mask selects; 0 if a mask spares no byte */
    uint16_t flags;
    uint8_t extensions; /* a bit for each value of ModRM.reg; 0 for all */
    uint8_t shape;
};

/* `excluded` is the NOT_ flag of the instruction's encoding. NULL if there is no such form. */
const struct x86_form *x86_find_form(enum x86_map map, unsigned opcode, unsigned prefix,
                                     unsigned extension, unsigned excluded);
