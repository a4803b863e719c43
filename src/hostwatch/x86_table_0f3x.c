#include "hostwatch/x86_tables.h"

#include "base/util.h"

/* A row ends where the rest of it is 0. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

static const struct x86_form forms_0f38[] = {
    {0x00, 0x0a, P_PACKED, FULL, 0, MMX}, /* pshufb */
    {0x0b, 0x0b, P_PACKED, FULL, 2, MMX},
    {0x0c, 0x0f, P_66, FULL}, /* permutations and tests */
    {0x10, 0x12, P_66, FULL, 2},
    {0x13, 0x13, P_66, HALF, 2}, /* vcvtph2ps */
    {0x14, 0x15, P_66, FULL, W_4_8},
    {0x16, 0x17, P_66, FULL},
    {0x18, 0x18, P_66, 4}, /* broadcasts */
    {0x19, 0x19, P_66, 8},
    {0x1a, 0x1a, P_66, 16},
    {0x1b, 0x1b, P_66, 32},
    {0x1c, 0x1c, P_PACKED, FULL, 1, MMX}, /* pabsb */
    {0x1d, 0x1d, P_PACKED, FULL, 2, MMX},
    {0x1e, 0x1f, P_PACKED, FULL, W_4_8, MMX},
    {0x20, 0x20, P_66, HALF, 1},                     /* pmovsx, pmovzx */
    {0x20, 0x20, P_F3, HALF, 1, WRITES | ONLY_EVEX}, /* the narrowing stores */
    {0x21, 0x21, P_66, QUARTER, 1},
    {0x21, 0x21, P_F3, QUARTER, 1, WRITES | ONLY_EVEX},
    {0x22, 0x22, P_66, EIGHTH, 1},
    {0x22, 0x22, P_F3, EIGHTH, 1, WRITES | ONLY_EVEX},
    {0x23, 0x23, P_66, HALF, 2},
    {0x23, 0x23, P_F3, HALF, 2, WRITES | ONLY_EVEX},
    {0x24, 0x24, P_66, QUARTER, 2},
    {0x24, 0x24, P_F3, QUARTER, 2, WRITES | ONLY_EVEX},
    {0x25, 0x25, P_66, HALF, 4},
    {0x25, 0x25, P_F3, HALF, 4, WRITES | ONLY_EVEX},
    {0x26, 0x26, P_66 | P_F3, FULL, W_1_2}, /* vptestm */
    {0x27, 0x27, P_66 | P_F3, FULL, W_4_8},
    {0x28, 0x29, P_66, FULL, W_4_8},
    {0x2a, 0x2b, P_66, FULL},
    {0x2c, 0x2c, P_66, FULL, 4, ONLY_VEX, 0, X86_SIGN_MASKED}, /* vmaskmovps */
    {0x2c, 0x2c, P_66, FULL, W_4_8, ONLY_EVEX},                /* vscalefps */
    {0x2d, 0x2d, P_66, FULL, 8, ONLY_VEX, 0, X86_SIGN_MASKED},
    {0x2d, 0x2d, P_66, W_4_8, 0, ONLY_EVEX},
    {0x2e, 0x2e, P_66, FULL, 4, WRITES | ONLY_VEX, 0, X86_SIGN_MASKED},
    {0x2f, 0x2f, P_66, FULL, 8, WRITES | ONLY_VEX, 0, X86_SIGN_MASKED},
    {0x36, 0x36, P_66, FULL},
    {0x37, 0x37, P_66, FULL, W_4_8},
    {0x38, 0x38, P_66, FULL, 1}, /* pminsb */
    {0x39, 0x39, P_66, FULL, W_4_8},
    {0x3a, 0x3a, P_66, FULL, 2},
    {0x3b, 0x3b, P_66, FULL, W_4_8},
    {0x3c, 0x3c, P_66, FULL, 1},
    {0x3d, 0x3d, P_66, FULL, W_4_8},
    {0x3e, 0x3e, P_66, FULL, 2},
    {0x3f, 0x40, P_66, FULL, W_4_8},
    {0x41, 0x41, P_66, FULL},
    {0x42, 0x42, P_66, FULL, W_4_8},
    {0x43, 0x43, P_66, W_4_8, 0, ONLY_EVEX},
    {0x44, 0x47, P_66, FULL, W_4_8},
    {0x4c, 0x4c, P_66, FULL, W_4_8},
    {0x4d, 0x4d, P_66, W_4_8, 0, ONLY_EVEX},
    {0x4e, 0x4e, P_66, FULL, W_4_8},
    {0x4f, 0x4f, P_66, W_4_8, 0, ONLY_EVEX},
    {0x50, 0x53, P_PACKED | P_F3, FULL, 4}, /* dot products */
    {0x54, 0x54, P_66, FULL, W_1_2},
    {0x55, 0x55, P_66, FULL, W_4_8},
    {0x58, 0x58, P_66, 4},
    {0x59, 0x59, P_66, 8},
    {0x5a, 0x5a, P_66, 16},
    {0x5b, 0x5b, P_66, 32},
    {0x62, 0x62, P_66, FULL, W_1_2, ONLY_EVEX, 0, X86_PACKED}, /* vpexpandb */
    {0x63, 0x63, P_66, FULL, W_1_2, WRITES | ONLY_EVEX, 0, X86_PACKED},
    {0x64, 0x65, P_66, FULL, W_4_8},
    {0x66, 0x66, P_66, FULL, W_1_2},
    {0x70, 0x70, P_66, FULL, 2},
    {0x71, 0x71, P_66, FULL, W_4_8},
    {0x72, 0x72, P_66, FULL, 2},
    {0x72, 0x72, P_F3, FULL, 4}, /* vcvtneps2bf16 */
    {0x72, 0x72, P_F2, FULL},
    {0x73, 0x73, P_66, FULL, W_4_8},
    {0x75, 0x77, P_66, FULL}, /* permutations */
    {0x78, 0x78, P_66, 1},    /* broadcasts */
    {0x79, 0x79, P_66, 2},
    {0x7d, 0x7f, P_66, FULL},
    {0x83, 0x83, P_66, FULL},
    {0x88, 0x89, P_66, FULL, W_4_8, ONLY_EVEX, 0, X86_PACKED}, /* vexpandps */
    {0x8a, 0x8b, P_66, FULL, W_4_8, WRITES | ONLY_EVEX, 0, X86_PACKED},
    {0x8c, 0x8c, P_66, FULL, W_4_8, ONLY_VEX, 0, X86_SIGN_MASKED}, /* vpmaskmovd */
    {0x8d, 0x8d, P_66, FULL},
    {0x8e, 0x8e, P_66, FULL, W_4_8, WRITES | ONLY_VEX, 0, X86_SIGN_MASKED},
    {0x8f, 0x8f, P_66, FULL, 1},
    {0x90, 0x93, P_66, W_4_8, W_4_8, NOT_LEGACY, 0, X86_SCATTERED}, /* gathers */
    {0x96, 0x98, P_66, FULL, W_4_8},                                /* fused multiply-adds */
    {0x99, 0x99, P_66, W_4_8},
    {0x9a, 0x9a, P_66, FULL, W_4_8},
    {0x9b, 0x9b, P_66, W_4_8},
    {0x9c, 0x9c, P_66, FULL, W_4_8},
    {0x9d, 0x9d, P_66, W_4_8},
    {0x9e, 0x9e, P_66, FULL, W_4_8},
    {0x9f, 0x9f, P_66, W_4_8},
    {0xa0, 0xa3, P_66, W_4_8, W_4_8, WRITES | ONLY_EVEX, 0, X86_SCATTERED},
    {0xb4, 0xb5, P_66, FULL, W_4_8},
    {0xc4, 0xc4, P_66, FULL},
    {0xc8, 0xcd, P_NONE, 16, 0, ONLY_LEGACY}, /* SHA */
    {0xcf, 0xcf, P_66, FULL, 1},
    {0xdb, 0xdf, P_66, FULL},
    {0xf0, 0xf0, P_F2, 1, 0, GENERAL | ONLY_LEGACY},           /* crc32 */
    {0xf0, 0xf0, P_PACKED, OPERAND, 0, GENERAL | ONLY_LEGACY}, /* movbe */
    {0xf1, 0xf1, P_F2, OPERAND, 0, GENERAL | ONLY_LEGACY},
    {0xf1, 0xf1, P_PACKED, OPERAND, 0, WRITES | GENERAL | ONLY_LEGACY},
    {0xf2, 0xf3, P_ANY, W_4_8, 0, GENERAL | ONLY_VEX}, /* BMI */
    {0xf5, 0xf7, P_ANY, W_4_8, 0, GENERAL | ONLY_VEX},
    {0xf6, 0xf6, P_66 | P_F3, W_4_8, 0, GENERAL | ONLY_LEGACY}, /* adcx */
};

const struct x86_table x86_table_0f38 = {forms_0f38, ARRAY_COUNT(forms_0f38)};

/* Each of these ends with a byte of constant. */
static const struct x86_form forms_0f3a[] = {
    {0x00, 0x06, P_66, FULL},        /* permutations and blends */
    {0x08, 0x09, P_66, FULL, W_4_8}, /* rounding */
    {0x0a, 0x0a, P_66, 4},
    {0x0b, 0x0b, P_66, 8},
    {0x0c, 0x0e, P_66, FULL},
    {0x0f, 0x0f, P_PACKED, FULL, 0, MMX}, /* palignr */
    {0x14, 0x14, P_66, 1, 0, WRITES},     /* pextrb */
    {0x15, 0x15, P_66, 2, 0, WRITES},
    {0x16, 0x16, P_66, W_4_8, 0, WRITES},
    {0x17, 0x17, P_66, 4, 0, WRITES},
    {0x18, 0x18, P_66, 16}, /* vinsertf128 */
    {0x19, 0x19, P_66, 16, W_4_8, WRITES},
    {0x1a, 0x1a, P_66, 32},
    {0x1b, 0x1b, P_66, 32, W_4_8, WRITES},
    {0x1d, 0x1d, P_66, HALF, 2, WRITES}, /* vcvtps2ph */
    {0x1e, 0x1f, P_66, FULL, W_4_8},
    {0x20, 0x20, P_66, 1}, /* pinsrb */
    {0x21, 0x21, P_66, 4},
    {0x22, 0x22, P_66, W_4_8},
    {0x23, 0x23, P_66, FULL},
    {0x25, 0x26, P_66, FULL, W_4_8},
    {0x27, 0x27, P_66, W_4_8},
    {0x38, 0x38, P_66, 16},
    {0x39, 0x39, P_66, 16, W_4_8, WRITES},
    {0x3a, 0x3a, P_66, 32},
    {0x3b, 0x3b, P_66, 32, W_4_8, WRITES},
    {0x3e, 0x3f, P_66, FULL, W_1_2}, /* vpcmpb */
    {0x40, 0x44, P_66, FULL},
    {0x46, 0x46, P_66, FULL},
    {0x4a, 0x4c, P_66, FULL},
    {0x50, 0x50, P_66, FULL, W_4_8},
    {0x51, 0x51, P_66, W_4_8},
    {0x54, 0x54, P_66, FULL, W_4_8},
    {0x55, 0x55, P_66, W_4_8},
    {0x56, 0x56, P_66, FULL, W_4_8},
    {0x57, 0x57, P_66, W_4_8},
    {0x60, 0x63, P_66, 16},
    {0x66, 0x66, P_66, FULL, W_4_8},
    {0x67, 0x67, P_66, W_4_8},
    {0x70, 0x70, P_66, FULL, 2},
    {0x71, 0x71, P_66, FULL, W_4_8},
    {0x72, 0x72, P_66, FULL, 2},
    {0x73, 0x73, P_66, FULL, W_4_8},
    {0x5c, 0x5f, P_66, FULL, 0, ONLY_VEX}, /* FMA4 */
    {0x68, 0x69, P_66, FULL, 0, ONLY_VEX},
    {0x6a, 0x6a, P_66, 4, 0, ONLY_VEX},
    {0x6b, 0x6b, P_66, 8, 0, ONLY_VEX},
    {0xcc, 0xcc, P_NONE, 16, 0, ONLY_LEGACY}, /* SHA */
    {0xce, 0xcf, P_66, FULL},
    {0xdf, 0xdf, P_66, FULL},
    {0xf0, 0xf0, P_F2, W_4_8, 0, GENERAL | ONLY_VEX}, /* rorx */
};

const struct x86_table x86_table_0f3a = {forms_0f3a, ARRAY_COUNT(forms_0f3a)};
