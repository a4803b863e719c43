#include "hostwatch/x86_tables.h"

#include "base/util.h"

/* A row ends where the rest of it is 0. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct x86_form forms_0f[] = {
    {0x10, 0x10, P_PACKED, FULL, W_4_8}, /* movups */
    {0x10, 0x10, P_F3, 4, 0, PLAIN},
    {0x10, 0x10, P_F2, 8, 0, PLAIN},
    {0x11, 0x11, P_PACKED, FULL, W_4_8, WRITES},
    {0x11, 0x11, P_F3, 4, 0, WRITES | PLAIN},
    {0x11, 0x11, P_F2, 8, 0, WRITES | PLAIN},
    {0x12, 0x12, P_PACKED, 8}, /* movlps */
    {0x12, 0x12, P_F3, FULL},
    {0x12, 0x12, P_F2, DUPLICATED},
    {0x13, 0x13, P_PACKED, 8, 0, WRITES},
    {0x14, 0x15, P_PACKED, FULL}, /* unpcklps */
    {0x16, 0x16, P_PACKED, 8},
    {0x16, 0x16, P_F3, FULL},
    {0x17, 0x17, P_PACKED, 8, 0, WRITES},
    {0x28, 0x28, P_PACKED, FULL, W_4_8}, /* movaps */
    {0x29, 0x29, P_PACKED, FULL, W_4_8, WRITES},
    {0x2a, 0x2a, P_PACKED, 8}, /* cvtpi2ps */
    {0x2a, 0x2a, P_SCALAR, W_4_8},
    {0x2b, 0x2b, P_PACKED, FULL, 0, WRITES}, /* movntps */
    {0x2c, 0x2d, P_NONE, 8},                 /* cvtps2pi */
    {0x2c, 0x2d, P_66, 16},
    {0x2c, 0x2d, P_F3, 4},
    {0x2c, 0x2d, P_F2, 8},
    {0x2e, 0x2f, P_NONE, 4}, /* comiss */
    {0x2e, 0x2f, P_66, 8},
    {0x40, 0x4f, P_ANY, OPERAND, 0, GENERAL | ONLY_LEGACY}, /* cmov */
    {0x51, 0x59, P_PACKED, FULL, W_4_8},                    /* arithmetic */
    {0x51, 0x5a, P_F3, 4},
    {0x51, 0x5a, P_F2, 8},
    {0x5a, 0x5a, P_NONE, HALF, 4}, /* cvtps2pd */
    {0x5a, 0x5a, P_66, FULL, 8},
    {0x5b, 0x5b, P_ANY, FULL, W_4_8},
    {0x5c, 0x5f, P_PACKED, FULL, W_4_8},
    {0x5c, 0x5f, P_F3, 4},
    {0x5c, 0x5f, P_F2, 8},
    {0x60, 0x62, P_NONE, 4}, /* punpcklbw */
    {0x60, 0x63, P_PACKED, FULL, 0, MMX},
    {0x64, 0x64, P_PACKED, FULL, 1, MMX}, /* pcmpgtb */
    {0x65, 0x65, P_PACKED, FULL, 2, MMX},
    {0x66, 0x66, P_PACKED, FULL, 4, MMX},
    {0x67, 0x6d, P_PACKED, FULL, 0, MMX},
    {0x6e, 0x6e, P_PACKED, W_4_8, 0, PLAIN}, /* movd */
    {0x6f, 0x6f, P_F2, FULL, W_1_2},         /* movdqu */
    {0x6f, 0x6f, P_ANY, FULL, W_4_8, MMX},
    {0x70, 0x70, P_ANY, FULL, 0, MMX | IMM8},      /* pshufd */
    {0x71, 0x71, P_66, FULL, 2, ONLY_EVEX | IMM8}, /* shifts by a constant */
    {0x72, 0x73, P_66, FULL, W_4_8, ONLY_EVEX | IMM8},
    {0x74, 0x74, P_PACKED, FULL, 1, MMX},
    {0x75, 0x75, P_PACKED, FULL, 2, MMX},
    {0x76, 0x76, P_PACKED, FULL, 4, MMX},
    {0x78, 0x79, P_NONE, FULL, W_4_8, ONLY_EVEX}, /* unsigned conversions */
    {0x78, 0x7b, P_66, W_HALF_FULL, W_4_8, ONLY_EVEX},
    {0x78, 0x79, P_F3, 4, 0, ONLY_EVEX},
    {0x78, 0x79, P_F2, 8, 0, ONLY_EVEX},
    {0x7a, 0x7a, P_F3, W_HALF_FULL, W_4_8, ONLY_EVEX},
    {0x7a, 0x7a, P_F2, FULL, W_4_8, ONLY_EVEX},
    {0x7b, 0x7b, P_SCALAR, W_4_8, 0, ONLY_EVEX},
    {0x7c, 0x7d, P_66 | P_F2, FULL},                  /* haddps */
    {0x7e, 0x7e, P_PACKED, W_4_8, 0, WRITES | PLAIN}, /* movd */
    {0x7e, 0x7e, P_F3, 8, 0, PLAIN},
    {0x7f, 0x7f, P_F2, FULL, W_1_2, WRITES}, /* movdqu */
    {0x7f, 0x7f, P_ANY, FULL, W_4_8, WRITES | MMX},
    {0x90, 0x9f, P_ANY, 1, 0, WRITES | GENERAL | ONLY_LEGACY}, /* setcc */
    {0x90, 0x90, P_NONE, W_2_8, 0, ONLY_VEX},                  /* kmov */
    {0x90, 0x90, P_66, W_1_4, 0, ONLY_VEX},
    {0x91, 0x91, P_NONE, W_2_8, 0, WRITES | ONLY_VEX},
    {0x91, 0x91, P_66, W_1_4, 0, WRITES | ONLY_VEX},
    {0xa3, 0xa3, P_ANY, OPERAND, 0, GENERAL, 0, X86_BIT},     /* bt */
    {0xa4, 0xa4, P_ANY, OPERAND, 0, WRITES | GENERAL | IMM8}, /* shld */
    {0xa5, 0xa5, P_ANY, OPERAND, 0, WRITES | GENERAL},
    {0xab, 0xab, P_ANY, OPERAND, 0, WRITES | GENERAL, 0, X86_BIT}, /* bts */
    {0xac, 0xac, P_ANY, OPERAND, 0, WRITES | GENERAL | IMM8},
    {0xad, 0xad, P_ANY, OPERAND, 0, WRITES | GENERAL},
    {0xae, 0xae, P_NONE, 4, 0, GENERAL, 0x04}, /* ldmxcsr */
    {0xae, 0xae, P_NONE, 4, 0, WRITES | GENERAL, 0x08},
    {0xae, 0xae, P_NONE, 1, 0, GENERAL, 0x80, X86_NO_BYTES}, /* clflush */
    {0xae, 0xae, P_66, 1, 0, GENERAL, 0xc0, X86_NO_BYTES},
    {0xaf, 0xaf, P_ANY, OPERAND, 0, GENERAL},    /* imul */
    {0xb0, 0xb0, P_ANY, 1, 0, WRITES | GENERAL}, /* cmpxchg */
    {0xb1, 0xb1, P_ANY, OPERAND, 0, WRITES | GENERAL},
    {0xb3, 0xb3, P_ANY, OPERAND, 0, WRITES | GENERAL, 0, X86_BIT},
    {0xb6, 0xb6, P_ANY, 1, 0, PLAIN | GENERAL}, /* movzx */
    {0xb7, 0xb7, P_ANY, 2, 0, PLAIN | GENERAL},
    {0xb8, 0xb8, P_ANY, OPERAND, 0, GENERAL},
    {0xba, 0xba, P_ANY, OPERAND, 0, GENERAL | IMM8, 0x10}, /* bt */
    {0xba, 0xba, P_ANY, OPERAND, 0, WRITES | GENERAL | IMM8, 0xe0},
    {0xbb, 0xbb, P_ANY, OPERAND, 0, WRITES | GENERAL, 0, X86_BIT},
    {0xbc, 0xbd, P_ANY, OPERAND, 0, GENERAL},
    {0xbe, 0xbe, P_ANY, 1, 0, PLAIN | GENERAL},
    {0xbf, 0xbf, P_ANY, 2, 0, PLAIN | GENERAL},
    {0xc0, 0xc0, P_ANY, 1, 0, WRITES | GENERAL},
    {0xc1, 0xc1, P_ANY, OPERAND, 0, WRITES | GENERAL},
    {0xc2, 0xc2, P_PACKED, FULL, W_4_8, IMM8}, /* cmpps */
    {0xc2, 0xc2, P_F3, 4, 0, IMM8},
    {0xc2, 0xc2, P_F2, 8, 0, IMM8},
    {0xc3, 0xc3, P_NONE, W_4_8, 0, WRITES | PLAIN | GENERAL}, /* movnti */
    {0xc4, 0xc4, P_PACKED, 2, 0, IMM8},                       /* pinsrw */
    {0xc6, 0xc6, P_PACKED, FULL, 0, IMM8},                    /* shufps */
    {0xc7, 0xc7, P_ANY, W_8_16, 0, WRITES | GENERAL, 0x02},   /* cmpxchg16b */
    {0xd0, 0xd0, P_66 | P_F2, FULL},                          /* addsubps */
    {0xd1, 0xd3, P_PACKED, 16, 0, MMX},                       /* shifts by a count */
    {0xd4, 0xd4, P_PACKED, FULL, W_4_8, MMX},                 /* integer arithmetic, from here on */
    {0xd5, 0xd5, P_PACKED, FULL, 2, MMX},
    {0xd6, 0xd6, P_66, 8, 0, WRITES | PLAIN}, /* movq */
    {0xd8, 0xd8, P_PACKED, FULL, 1, MMX},
    {0xd9, 0xd9, P_PACKED, FULL, 2, MMX},
    {0xda, 0xda, P_PACKED, FULL, 1, MMX},
    {0xdb, 0xdb, P_PACKED, FULL, W_4_8, MMX},
    {0xdc, 0xdc, P_PACKED, FULL, 1, MMX},
    {0xdd, 0xdd, P_PACKED, FULL, 2, MMX},
    {0xde, 0xde, P_PACKED, FULL, 1, MMX},
    {0xdf, 0xdf, P_PACKED, FULL, W_4_8, MMX},
    {0xe0, 0xe0, P_PACKED, FULL, 1, MMX},
    {0xe1, 0xe2, P_PACKED, 16, 0, MMX},
    {0xe3, 0xe5, P_PACKED, FULL, 2, MMX},
    {0xe6, 0xe6, P_66 | P_F2, FULL, 8}, /* cvtpd2dq */
    {0xe6, 0xe6, P_F3, W_HALF_FULL, W_4_8},
    {0xe7, 0xe7, P_PACKED, FULL, 0, WRITES | MMX}, /* movntdq */
    {0xe8, 0xe8, P_PACKED, FULL, 1, MMX},
    {0xe9, 0xea, P_PACKED, FULL, 2, MMX},
    {0xeb, 0xeb, P_PACKED, FULL, W_4_8, MMX},
    {0xec, 0xec, P_PACKED, FULL, 1, MMX},
    {0xed, 0xee, P_PACKED, FULL, 2, MMX},
    {0xef, 0xef, P_PACKED, FULL, W_4_8, MMX},
    {0xf0, 0xf0, P_F2, FULL}, /* lddqu */
    {0xf1, 0xf3, P_PACKED, 16, 0, MMX},
    {0xf4, 0xf4, P_PACKED, FULL, W_4_8, MMX},
    {0xf5, 0xf6, P_PACKED, FULL, 0, MMX},
    {0xf8, 0xf8, P_PACKED, FULL, 1, MMX},
    {0xf9, 0xf9, P_PACKED, FULL, 2, MMX},
    {0xfa, 0xfb, P_PACKED, FULL, W_4_8, MMX},
    {0xfc, 0xfc, P_PACKED, FULL, 1, MMX},
    {0xfd, 0xfd, P_PACKED, FULL, 2, MMX},
    {0xfe, 0xfe, P_PACKED, FULL, W_4_8, MMX},
};

const struct x86_table x86_table_0f = {forms_0f, ARRAY_COUNT(forms_0f)};
