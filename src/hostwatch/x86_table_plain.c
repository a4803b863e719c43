#include "hostwatch/x86_tables.h"

#include "base/util.h"

/* A row ends where the rest of it is 0. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct x86_form forms_plain[] = {
    {0x00, 0x00, P_ANY, 1, 0, WRITES}, /* add, and the like up to xor */
    {0x01, 0x01, P_ANY, OPERAND, 0, WRITES},
    {0x02, 0x02, P_ANY, 1},
    {0x03, 0x03, P_ANY, OPERAND},
    {0x38, 0x38, P_ANY, 1, 0, PLAIN}, /* cmp */
    {0x39, 0x39, P_ANY, OPERAND, 0, PLAIN},
    {0x3a, 0x3a, P_ANY, 1, 0, PLAIN},
    {0x3b, 0x3b, P_ANY, OPERAND, 0, PLAIN},
    {0x63, 0x63, P_NONE, 4, 0, PLAIN},      /* movsxd */
    {0x69, 0x69, P_ANY, OPERAND, 0, IMM32}, /* imul */
    {0x6b, 0x6b, P_ANY, OPERAND, 0, IMM8},
    {0x80, 0x80, P_ANY, 1, 0, WRITES | IMM8, 0x7f}, /* arithmetic with a constant */
    {0x80, 0x80, P_ANY, 1, 0, PLAIN | IMM8, 0x80},
    {0x81, 0x81, P_ANY, OPERAND, 0, WRITES | IMM32, 0x7f},
    {0x81, 0x81, P_ANY, OPERAND, 0, PLAIN | IMM32, 0x80},
    {0x83, 0x83, P_ANY, OPERAND, 0, WRITES | IMM8, 0x7f},
    {0x83, 0x83, P_ANY, OPERAND, 0, PLAIN | IMM8, 0x80},
    {0x84, 0x84, P_ANY, 1, 0, PLAIN}, /* test */
    {0x85, 0x85, P_ANY, OPERAND, 0, PLAIN},
    {0x86, 0x86, P_ANY, 1, 0, WRITES | LOCKED}, /* xchg */
    {0x87, 0x87, P_ANY, OPERAND, 0, WRITES | LOCKED},
    {0x88, 0x88, P_ANY, 1, 0, WRITES | PLAIN}, /* mov */
    {0x89, 0x89, P_ANY, OPERAND, 0, WRITES | PLAIN},
    {0x8a, 0x8a, P_ANY, 1, 0, PLAIN},
    {0x8b, 0x8b, P_ANY, OPERAND, 0, PLAIN},
    {0x8c, 0x8c, P_ANY, 2, 0, WRITES},
    {0x8e, 0x8e, P_ANY, 2},
    {0x8f, 0x8f, P_ANY, PUSHED, 0, WRITES, 0x01}, /* pop */
    {0xc0, 0xc0, P_ANY, 1, 0, WRITES | IMM8},     /* shifts */
    {0xc1, 0xc1, P_ANY, OPERAND, 0, WRITES | IMM8},
    {0xc6, 0xc6, P_ANY, 1, 0, WRITES | PLAIN | IMM8, 0x01}, /* mov */
    {0xc7, 0xc7, P_ANY, OPERAND, 0, WRITES | PLAIN | IMM32, 0x01},
    {0xd0, 0xd0, P_ANY, 1, 0, WRITES}, /* shifts */
    {0xd1, 0xd1, P_ANY, OPERAND, 0, WRITES},
    {0xd2, 0xd2, P_ANY, 1, 0, WRITES},
    {0xd3, 0xd3, P_ANY, OPERAND, 0, WRITES},
    {0xd8, 0xd8, P_ANY, 4}, /* x87 */
    {0xd9, 0xd9, P_ANY, 4, 0, 0, 0x01},
    {0xd9, 0xd9, P_ANY, 4, 0, WRITES, 0x0c},
    {0xd9, 0xd9, P_ANY, 28, 0, 0, 0x10},
    {0xd9, 0xd9, P_ANY, 2, 0, 0, 0x20},
    {0xd9, 0xd9, P_ANY, 28, 0, WRITES, 0x40},
    {0xd9, 0xd9, P_ANY, 2, 0, WRITES, 0x80},
    {0xda, 0xda, P_ANY, 4},
    {0xdb, 0xdb, P_ANY, 4, 0, 0, 0x01},
    {0xdb, 0xdb, P_ANY, 4, 0, WRITES, 0x0e},
    {0xdb, 0xdb, P_ANY, 10, 0, 0, 0x20},
    {0xdb, 0xdb, P_ANY, 10, 0, WRITES, 0x80},
    {0xdc, 0xdc, P_ANY, 8},
    {0xdd, 0xdd, P_ANY, 8, 0, 0, 0x01},
    {0xdd, 0xdd, P_ANY, 8, 0, WRITES, 0x0e},
    {0xdd, 0xdd, P_ANY, 108, 0, 0, 0x10},
    {0xdd, 0xdd, P_ANY, 108, 0, WRITES, 0x40},
    {0xdd, 0xdd, P_ANY, 2, 0, WRITES, 0x80},
    {0xde, 0xde, P_ANY, 2},
    {0xdf, 0xdf, P_ANY, 2, 0, 0, 0x01},
    {0xdf, 0xdf, P_ANY, 2, 0, WRITES, 0x0e},
    {0xdf, 0xdf, P_ANY, 10, 0, 0, 0x10},
    {0xdf, 0xdf, P_ANY, 8, 0, 0, 0x20},
    {0xdf, 0xdf, P_ANY, 10, 0, WRITES, 0x40},
    {0xdf, 0xdf, P_ANY, 8, 0, WRITES, 0x80},
    {0xf6, 0xf6, P_ANY, 1, 0, PLAIN | IMM8, 0x03}, /* test */
    {0xf6, 0xf6, P_ANY, 1, 0, WRITES, 0x0c},       /* not, neg */
    {0xf6, 0xf6, P_ANY, 1, 0, 0, 0xf0},            /* mul, div */
    {0xf7, 0xf7, P_ANY, OPERAND, 0, PLAIN | IMM32, 0x03},
    {0xf7, 0xf7, P_ANY, OPERAND, 0, WRITES, 0x0c},
    {0xf7, 0xf7, P_ANY, OPERAND, 0, 0, 0xf0},
    {0xfe, 0xfe, P_ANY, 1, 0, WRITES, 0x03}, /* inc, dec */
    {0xff, 0xff, P_ANY, OPERAND, 0, WRITES, 0x03},
    {0xff, 0xff, P_ANY, 8, 0, 0, 0x14},      /* call, jmp */
    {0xff, 0xff, P_ANY, PUSHED, 0, 0, 0x40}, /* push */
};

const struct x86_table x86_table_plain = {forms_plain, ARRAY_COUNT(forms_plain)};
