/* Encodings as nvdisasm shows them for nvcc's output, and for that output with single bits flipped.
 */
#include "machine/opcodes.h"

#include "base/util.h"

enum {
    UNARY = HAS_FORMS | HAS_D | HAS_B,
    BINARY = UNARY | HAS_A,
    TERNARY = BINARY | HAS_C,
    NEGATES = NEGATES_A | NEGATES_B | NEGATES_C,
    FLOATS = NEGATES | HAS_ABSOLUTE,
    CARRIES = HAS_P_OUT | HAS_P_IN,
    COMPARES = HAS_FORMS | HAS_A | HAS_B | HAS_P_OUT | HAS_Q_OUT | HAS_P_IN,
    MULTIPLIES = TERNARY | NEGATES_C | CARRIES | HAS_TWIN,
    LOADS = HAS_D | HAS_A,
    STORES = HAS_A | HAS_B,
    UPDATES = LOADS | STORES | HAS_P_OUT,
    JUMPS = HAS_TARGET | HAS_P_IN,
};

#define WIDTH BITS(73, 75)
#define EVICTION BITS(84, 86)
#define LOCAL (WIDTH | EVICTION)
#define GLOBAL (LOCAL | BITS(77, 80))
#define PREFETCH BITS(68, 69)
#define WIDE_ADDRESS BIT(72)
#define ROUNDING BITS(76, 80)
#define CONVERSION (BIT(72) | BITS(74, 80) | BITS(84, 85))
#define NO_P_OUT BITS(81, 83)
#define CONVERGENCE_BARRIER BITS(16, 19)

/* clang-format off */
const struct opcode opcodes[] = {
#define ROW(name, code, operation, unit, layout, modifiers, ones) \
    {modifiers, ones, name, code, OP_##operation, UNIT_##unit, layout, SPACE_NONE}
    ROW("MOV",       0x002, MOV,         ALU,  UNARY, 0, BITS(72, 75)),
    ROW("UMOV",      0x082, MOV,         UNIFORM_MOVE, UNARY | ALL_UNIFORM, 0, 0),
    ROW("SEL",       0x007, SEL,         ALU,  BINARY | HAS_P_IN | HAS_TWIN, 0, 0),
    ROW("FSEL",      0x008, SEL,         ALU,  BINARY | HAS_P_IN, 0, 0),
    ROW("ISETP",     0x00c, ISETP,       ALU,  COMPARES | HAS_R_IN | HAS_TWIN, BITS(72, 78), 0),
    ROW("IADD3",     0x010, IADD3,       ALU,  TERNARY | NEGATES | CARRIES | HAS_Q_OUT | HAS_Q_IN | HAS_TWIN, BIT(74), 0),
    ROW("LEA",       0x011, LEA,         ALU,  TERNARY | NEGATES_A | NEGATES_B | CARRIES | HAS_TWIN, BITS(73, 80), 0),
    ROW("LOP3",      0x012, LOP3,        ALU,  TERNARY | CARRIES | HAS_TWIN, BITS(72, 80), 0),
    ROW("IABS",      0x013, IABS,        ALU,  UNARY, 0, 0),
    ROW("PRMT",      0x016, PRMT,        ALU,  TERNARY | HAS_TWIN, 0, 0),
    ROW("SHF",       0x019, SHF,         ALU,  TERNARY | HAS_TWIN, BITS(73, 76) | BIT(80), 0),
    ROW("SGXT",      0x01a, SGXT,        ALU,  BINARY | HAS_TWIN, BIT(73), 0),
    ROW("BMSK",      0x01b, BMSK,        ALU,  BINARY | HAS_TWIN, 0, 0),
    ROW("PLOP3",     0x81c, PLOP3,       ALU,  CARRIES | HAS_Q_OUT | HAS_Q_IN | HAS_R_IN | HAS_TWIN, BITS(16, 23) | BITS(64, 67) | BITS(72, 76), 0),
    ROW("IMAD",      0x024, IMAD,        FMA,  MULTIPLIES, BITS(73, 74), 0),
    ROW("IMAD.WIDE", 0x025, IMAD_WIDE,   WIDE, MULTIPLIES, BITS(73, 74), 0),
    ROW("IMAD.HI",   0x027, IMAD_HI,     WIDE, MULTIPLIES, BITS(73, 74), 0),
    ROW("VIADD",     0x036, VIADD,       FMA,  BINARY | NEGATES_B, 0, 0),
    ROW("VIADDMNMX", 0x046, ADD_MIN_MAX, ALU,  TERNARY | NEGATES_B | HAS_P_IN, BIT(72), 0),
    ROW("VIMNMX",    0x048, MIN_MAX,     ALU,  BINARY | HAS_P_IN, BIT(72), BITS(81, 86)),
    ROW("FLO",       0x100, FLO,         MATH, UNARY | NEGATES_B, BITS(73, 74), NO_P_OUT),
    ROW("BREV",      0x101, BREV,        MATH, UNARY, 0, 0),
    ROW("POPC",      0x109, POPC,        MATH, UNARY | NEGATES_B, 0, 0),
    ROW("UFLO",      0x0bd, FLO,         UNIFORM, UNARY | NEGATES_B | ALL_UNIFORM, BITS(73, 74), NO_P_OUT),
    ROW("UBREV",     0x0be, BREV,        UNIFORM, UNARY | ALL_UNIFORM, 0, 0),
    ROW("UPOPC",     0x0bf, POPC,        UNIFORM, UNARY | NEGATES_B | ALL_UNIFORM, 0, 0),

    /* -RZ * RZ + constant is how ptxas moves a constant through an idle unit. */
    ROW("HFMA2.MMA", 0x435, MOV,         DOUBLE, UNARY, 0, BITS(24, 31) | BITS(64, 72)),
    ROW("FMUL",      0x020, FMUL,        FMA,  BINARY | FLOATS, 0, BIT(86)),
    ROW("FADD",      0x021, FADD,        FMA,  BINARY | FLOATS, 0, 0),
    ROW("FFMA",      0x023, FFMA,        FMA,  TERNARY | FLOATS, 0, 0),
    ROW("MUFU.RCP",  0x108, RECIPROCAL,  MATH, UNARY | FLOATS, 0, BIT(76)),
    ROW("I2FP",      0x045, I2F,         ALU,  UNARY, BIT(74) | BITS(78, 79), BIT(76) | BIT(85)),
    ROW("I2F",       0x106, I2F,         MATH, UNARY, BIT(74) | BITS(78, 79), BIT(76) | BIT(85)),
    ROW("I2F",       0x112, I2F,         MATH, UNARY | CONVERTS, BIT(74) | BITS(78, 79), BIT(76) | BITS(84, 85)),
    ROW("F2I",       0x105, F2I,         MATH, UNARY, BIT(72) | BIT(77) | BIT(80), BIT(76) | BITS(78, 79) | BIT(85)),
    ROW("F2I",       0x111, F2I,         MATH, UNARY | CONVERTS, BIT(72), BITS(75, 76) | BITS(78, 79) | BIT(85)),

    ROW("CS2R",      0x805, SPECIAL,     CLOCK,   HAS_D | PAIRS, BITS(72, 79), BIT(80)),
    ROW("CS2R.32",   0x805, SPECIAL,     ALU,     HAS_D, BITS(72, 79), 0),
    ROW("S2R",       0x919, SPECIAL,     OTHER,   HAS_D, BITS(72, 79), 0),
    ROW("S2UR",      0x9c3, SPECIAL,     UNIFORM_SPECIAL, HAS_D | ALL_UNIFORM, BITS(72, 79), 0),
    ROW("VOTE",      0x806, VOTE,        ALU,     HAS_D | CARRIES, BIT(72), 0),
    ROW("VOTEU",     0x886, VOTE,        UNIFORM_MOVE, HAS_D | CARRIES | UNIFORM_OUT, BIT(72), 0),
    ROW("MATCH.ANY", 0x3a1, MATCH,       OTHER,   LOADS, BIT(73), BIT(79) | NO_P_OUT),
    ROW("REDUX",     0x3c4, REDUX,       OTHER,   LOADS | UNIFORM_OUT, BIT(73) | BITS(78, 80), 0),
    ROW("SHFL",      0x389, SHFL,        SHARED,  UPDATES | HAS_C, BITS(58, 59), 0),
    ROW("SHFL",      0x589, SHFL,        SHARED,  UPDATES, BITS(40, 52) | BITS(58, 59), 0),
    ROW("SHFL",      0x989, SHFL,        SHARED,  LOADS | HAS_P_OUT | HAS_C, BITS(53, 59), 0),
    ROW("SHFL",      0xf89, SHFL,        SHARED,  LOADS | HAS_P_OUT, BITS(40, 59), 0),

    ROW("NOP",       0x918, NOTHING,     BRANCH, 0, 0, 0),
    ROW("YIELD",     0x946, NOTHING,     BRANCH, HAS_P_IN, 0, 0),
    ROW("ENDCOLLECTIVE", 0x91b, NOTHING, BRANCH, HAS_P_IN, 0, 0),
    ROW("MEMBAR",    0x992, NOTHING,     OTHER,  0, BITS(76, 77) | BIT(79), 0),
    ROW("ERRBAR",    0x9ab, NOTHING,     OTHER,  0, 0, 0),
    ROW("CGAERRBAR", 0x5ab, NOTHING,     OTHER,  0, 0, 0),
    ROW("CCTL.IVALL", 0x98f, NOTHING,    OTHER,  0, 0, BITS(24, 31) | BIT(89)),
    ROW("BRA",       0x947, BRA,         BRANCH, JUMPS, 0, 0),
    ROW("BRA.U",     0x947, BRA,         BRANCH, JUMPS, 0, BIT(32)),
    ROW("BRA.DIV",   0x947, BRA,         BRANCH, JUMPS, BITS(24, 29), BIT(33) | BIT(91)),
    ROW("EXIT",      0x94d, EXIT,        BRANCH, HAS_P_IN, 0, 0),
    ROW("CALL.REL",  0x944, CALL,        BRANCH, JUMPS, 0, BIT(86)),
    ROW("RET.REL",   0x950, RET,         BRANCH, JUMPS | HAS_A | PAIRS, 0, BIT(86)),
    ROW("BSSY",      0x945, BSSY,        BRANCH, HAS_P_IN, CONVERGENCE_BARRIER | BITS(34, 63), 0),
    ROW("BSYNC",     0x941, BSYNC,       BRANCH, HAS_P_IN, CONVERGENCE_BARRIER, 0),
    ROW("BREAK",     0x942, BREAK,       BRANCH, HAS_P_IN, CONVERGENCE_BARRIER, 0),
    ROW("WARPSYNC.ALL", 0x948, WARPSYNC, BRANCH, JUMPS, BIT(86), 0),
    ROW("WARPSYNC",  0x348, WARPSYNC,    BRANCH, JUMPS | HAS_A, BIT(86), 0),
    ROW("BAR.SYNC",  0xb1d, BAR,         OTHER,  0, BIT(80), 0),

    /* Enough of the rest for the hazard checker to read most of cuBLAS. */
    ROW("FSEL",      0x008, TIMING_ONLY, ALU,    BINARY | FLOATS | HAS_P_IN, BIT(80), 0),
    ROW("FMNMX",     0x009, TIMING_ONLY, ALU,    BINARY | FLOATS | HAS_P_IN, BITS(80, 82), 0),
    ROW("FSETP",     0x00b, TIMING_ONLY, ALU,    COMPARES | FLOATS, BITS(74, 80), 0),
    ROW("FMUL",      0x020, TIMING_ONLY, FMA,    BINARY | FLOATS, ROUNDING | BITS(84, 86), 0),
    ROW("FADD",      0x021, TIMING_ONLY, FMA,    BINARY | FLOATS, ROUNDING, 0),
    ROW("FFMA",      0x023, TIMING_ONLY, FMA,    TERNARY | FLOATS, ROUNDING, 0),
    ROW("DMUL",      0x028, TIMING_ONLY, DOUBLE, BINARY | FLOATS | PAIRS, ROUNDING, 0),
    ROW("DADD",      0x029, TIMING_ONLY, DOUBLE, TERNARY | FLOATS | PAIRS, ROUNDING, 0),
    ROW("DSETP",     0x02a, TIMING_ONLY, DOUBLE, COMPARES | FLOATS | PAIRS, BITS(74, 79), 0),
    ROW("DFMA",      0x02b, TIMING_ONLY, DOUBLE, TERNARY | FLOATS | PAIRS, ROUNDING, 0),
    ROW("HADD2",     0x030, TIMING_ONLY, HALF,   BINARY | FLOATS, BITS(60, 61) | BITS(74, 85), 0),
    ROW("HFMA2",     0x031, TIMING_ONLY, HALF,   TERNARY, BITS(60, 63) | BITS(72, 85), 0),
    ROW("HMUL2",     0x032, TIMING_ONLY, HALF,   BINARY | FLOATS, BITS(60, 61) | BITS(74, 85), 0),
    ROW("F2FP",      0x03e, TIMING_ONLY, ALU,    BINARY, BITS(64, 90), 0),
    ROW("FCHK",      0x102, TIMING_ONLY, MATH,   HAS_FORMS | STORES | FLOATS | HAS_P_OUT, 0, 0),
    ROW("F2F",       0x104, TIMING_ONLY, MATH,   UNARY | FLOATS, CONVERSION, 0),
    ROW("F2I",       0x105, TIMING_ONLY, MATH,   UNARY | FLOATS, CONVERSION, 0),
    ROW("MUFU",      0x108, TIMING_ONLY, MATH,   UNARY | FLOATS, BITS(74, 77), 0),
    ROW("F2F",       0x110, TIMING_ONLY, MATH,   UNARY | FLOATS | CONVERTS, CONVERSION, 0),
    ROW("I2F",       0x112, TIMING_ONLY, MATH,   UNARY | CONVERTS, CONVERSION, 0),

#define ACCESS(name, code, operation, unit, space, layout, modifiers, ones) \
    {modifiers, ones, name, code, OP_##operation, UNIT_##unit, layout, SPACE_##space}
    ACCESS("LDC",   0xb82, LOAD,   OTHER,  CONSTANT, LOADS, WIDTH, 0),
    ACCESS("ULDC",  0xab9, LOAD,   UNIFORM_MOVE, CONSTANT, HAS_D | ALL_UNIFORM, WIDTH, 0),
    ACCESS("LDG",   0x381, LOAD,   GLOBAL, GLOBAL, LOADS, GLOBAL | PREFETCH, WIDE_ADDRESS | NO_P_OUT),
    ACCESS("LDG",   0x981, LOAD,   GLOBAL, GLOBAL, LOADS, GLOBAL | PREFETCH, WIDE_ADDRESS | NO_P_OUT | BIT(91)),
    ACCESS("STG",   0x386, STORE,  GLOBAL, GLOBAL, STORES, GLOBAL, WIDE_ADDRESS),
    ACCESS("STG",   0x986, STORE,  GLOBAL, GLOBAL, STORES, GLOBAL, WIDE_ADDRESS | BIT(91)),
    ACCESS("REDG",  0x98e, ATOMIC, GLOBAL, GLOBAL, STORES, GLOBAL | BITS(87, 89) | BIT(91), WIDE_ADDRESS),
    ACCESS("ATOMG", 0x3a8, ATOMIC, GLOBAL, GLOBAL, UPDATES, GLOBAL | BITS(87, 90), WIDE_ADDRESS),
    ACCESS("ATOMG", 0x9a8, ATOMIC, GLOBAL, GLOBAL, UPDATES, GLOBAL | BITS(87, 90), WIDE_ADDRESS | BIT(91)),
    ACCESS("ATOMG.CAS", 0x3a9, CAS, GLOBAL, GLOBAL, UPDATES | HAS_C, GLOBAL & ~BIT(73), WIDE_ADDRESS),
    ACCESS("LD",    0x980, LOAD,   GLOBAL, GENERIC, LOADS, GLOBAL, WIDE_ADDRESS | BIT(91)),
    ACCESS("ST",    0x985, STORE,  GLOBAL, GENERIC, STORES, GLOBAL, WIDE_ADDRESS | BIT(91)),
    ACCESS("LDL",   0x983, LOAD,   GLOBAL, LOCAL,  LOADS, LOCAL | BIT(91), 0),
    ACCESS("STL",   0x387, STORE,  GLOBAL, LOCAL,  STORES, LOCAL, 0),
    ACCESS("STL",   0x987, STORE,  GLOBAL, LOCAL,  STORES, LOCAL, BIT(91)),
    ACCESS("LDS",   0x984, LOAD,   SHARED, SHARED, LOADS, WIDTH | BIT(91), 0),
    ACCESS("STS",   0x388, STORE,  SHARED, SHARED, STORES, WIDTH, 0),
    ACCESS("STS",   0x988, STORE,  SHARED, SHARED, STORES, WIDTH, BIT(91)),
};
/* clang-format on */

const size_t opcode_count = ARRAY_COUNT(opcodes);
