/* What one lane computes from its own operands. */
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "machine/warp.h"

enum { BIT_SIGNED = 73, BIT_EXTENDED = 74, BIT_HIGH = 80 };

/* A negated term is inverted, plus one unless a carry comes in instead. The sum keeps that one's
 * carry, so x - 0 carries as a subtraction without borrow must. */
static word128 term(const struct instruction *instruction, enum slot slot, uint64_t value,
                    uint64_t mask)
{
    if (!instruction->operands[slot].negated)
        return value & mask;
    return (word128)(~value & mask) + !word_bit(instruction->word, BIT_EXTENDED);
}

static void add(const struct instruction *instruction, lane_values values)
{
    word128 sum = values[SLOT_P_IN] + values[SLOT_Q_IN];

    for (enum slot slot = SLOT_A; slot <= SLOT_C; slot++)
        sum += term(instruction, slot, values[slot], UINT32_MAX);
    values[SLOT_D] = (uint32_t)sum;
    values[SLOT_P_OUT] = sum >> 32 >= 1;
    values[SLOT_Q_OUT] = sum >> 32 >= 2;
}

static int64_t extend(uint64_t value, bool is_signed)
{
    return is_signed ? (int64_t)(int32_t)value : (int64_t)(uint32_t)value;
}

static void multiply_add(const struct instruction *instruction, lane_values values)
{
    bool is_signed = word_bit(instruction->word, BIT_SIGNED);
    uint64_t product =
        (uint64_t)extend(values[SLOT_A], is_signed) * (uint64_t)extend(values[SLOT_B], is_signed);
    word128 sum =
        term(instruction, SLOT_C, values[SLOT_C], UINT64_MAX) + product + values[SLOT_P_IN];

    values[SLOT_D] = (uint64_t)sum >> (instruction->operation == OP_IMAD_HI ? 32 : 0);
    values[SLOT_P_OUT] = sum >> 64 != 0;
}

static void shift_add(const struct instruction *instruction, lane_values values)
{
    uint64_t wide = word_bit(instruction->word, BIT_SIGNED) ? (uint64_t)extend(values[SLOT_A], true)
                                                            : values[SLOT_C] << 32 | values[SLOT_A];
    uint64_t shifted = wide << word_bits(instruction->word, 75, 79);

    values[SLOT_A] = word_bit(instruction->word, BIT_HIGH) ? shifted >> 32 : shifted;
    values[SLOT_C] = 0;
    add(instruction, values);
}

static uint32_t look_up(unsigned table, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t result = 0;

    for (unsigned row = 0; row < 8; row++)
        if (table >> row & 1)
            result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
    return result;
}

static void logic(word128 word, lane_values values)
{
    uint32_t result =
        look_up(word_bits(word, 72, 79), values[SLOT_A], values[SLOT_B], values[SLOT_C]);

    values[SLOT_D] = result;
    values[SLOT_P_OUT] =
        word_bit(word, 80) ? result && values[SLOT_P_IN] : result || values[SLOT_P_IN];
}

static void predicate_logic(word128 word, lane_values values)
{
    unsigned row = values[SLOT_P_IN] << 2 | values[SLOT_Q_IN] << 1 | values[SLOT_R_IN];

    values[SLOT_P_OUT] = (word_bits(word, 72, 76) << 3 | word_bits(word, 64, 66)) >> row & 1;
    values[SLOT_Q_OUT] = word_bit(word, 16 + row);
}

static uint32_t funnel_shift(word128 word, const lane_values values)
{
    bool is_unsigned = word_bit(word, 73), wraps = word_bit(word, 75), right = word_bit(word, 76);
    unsigned bits = word_bit(word, 74) ? 32 : 64;
    unsigned by = wraps ? values[SLOT_B] % bits : min_u64(values[SLOT_B], bits);
    uint64_t pair = values[SLOT_C] << 32 | values[SLOT_A];
    word128 wide = is_unsigned ? pair : (word128)(int64_t)pair;

    return (uint32_t)((right ? wide >> by : wide << by) >> (word_bit(word, BIT_HIGH) ? 32 : 0));
}

static uint32_t permute(const lane_values values)
{
    uint64_t bytes = values[SLOT_C] << 32 | values[SLOT_A];
    uint32_t result = 0;

    for (unsigned i = 0; i < 4; i++) {
        unsigned selector = values[SLOT_B] >> 4 * i;
        uint32_t byte = bytes >> 8 * (selector & 7) & 0xff;

        result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

static uint64_t low_mask(uint64_t bits)
{
    return (UINT64_C(1) << min_u64(bits, 32)) - 1;
}

static uint32_t extend_field(word128 word, const lane_values values)
{
    uint64_t mask = low_mask(values[SLOT_B]),
             sign = word_bit(word, BIT_SIGNED) ? (mask + 1) / 2 : 0;

    return ((values[SLOT_A] & mask) ^ sign) - sign;
}

static bool combine(word128 word, bool a, bool b)
{
    return word_bit(word, 75) ? a != b : word_bit(word, 74) ? a || b : a && b;
}

/* Bits 76..78 accept less, equal and greater. With .EX, equal halves defer to the lower ones. */
static void compare(word128 word, lane_values values)
{
    int64_t a = extend(values[SLOT_A], word_bit(word, BIT_SIGNED));
    int64_t b = extend(values[SLOT_B], word_bit(word, BIT_SIGNED));
    bool holds = word_bit(word, a < b ? 76 : a == b ? 77 : 78);

    if (word_bit(word, 72) && a == b)
        holds = values[SLOT_R_IN];
    values[SLOT_P_OUT] = combine(word, holds, values[SLOT_P_IN]);
    values[SLOT_Q_OUT] = combine(word, !holds, values[SLOT_P_IN]);
}

static uint32_t min_or_max(word128 word, uint32_t a, uint32_t b, bool wants_min)
{
    return (extend(a, word_bit(word, 72)) < extend(b, word_bit(word, 72))) == wants_min ? a : b;
}

static uint32_t find_leading_one(word128 word, uint32_t value)
{
    if (word_bit(word, BIT_SIGNED) && value >> 31)
        value = ~value;
    if (!value)
        return UINT32_MAX;
    return word_bit(word, 74) ? __builtin_clz(value) : 31 - __builtin_clz(value);
}

static uint32_t reverse_bits(uint32_t value)
{
    uint32_t result = 0;

    for (unsigned i = 0; i < 32; i++)
        result = result << 1 | (value >> i & 1);
    return result;
}

static float float_source(const struct instruction *instruction, const lane_values values,
                          enum slot slot)
{
    uint32_t bits = values[slot];
    float value;

    memcpy(&value, &bits, sizeof value);
    if (instruction->operands[slot].absolute)
        value = fabsf(value);
    return instruction->operands[slot].negated ? -value : value;
}

static uint32_t float_bits(float value)
{
    uint32_t bits = INT32_MAX; /* the only NaN that the GPU produces */

    if (!isnan(value))
        memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float integer_to_float(word128 word, uint64_t source)
{
    enum { NEAREST, DOWN, UP, TO_ZERO } rounding = word_bits(word, 78, 79);
    bool is_signed = word_bit(word, 74);
    uint64_t wide = word_bit(word, 84) ? source : (uint64_t)extend(source, is_signed);
    long double exact = is_signed ? (long double)(int64_t)wide : (long double)wide;
    float nearest = (float)exact;

    if (rounding == TO_ZERO)
        rounding = exact < 0 ? UP : DOWN;
    if (rounding == UP && nearest < exact)
        return nextafterf(nearest, INFINITY);
    return rounding == DOWN && nearest > exact ? nextafterf(nearest, -INFINITY) : nearest;
}

/* Truncates and saturates. */
static uint64_t float_to_integer(word128 word, float value)
{
    bool is_signed = word_bit(word, 72);
    long double end = ldexpl(1, (word_bit(word, 75) ? 64 : 32) - is_signed);
    long double held = isnan(value) ? 0 : fminl(fmaxl(value, is_signed ? -end : 0), end - 1);

    return is_signed ? (uint64_t)(int64_t)held : (uint64_t)held;
}

static uint64_t float_result(const struct instruction *instruction, const lane_values values)
{
    float a = float_source(instruction, values, SLOT_A);
    float b = float_source(instruction, values, SLOT_B);

    switch (instruction->operation) {
    case OP_FADD:
        return float_bits(a + b);
    case OP_FMUL:
        return float_bits(a * b);
    case OP_FFMA:
        return float_bits(fmaf(a, b, float_source(instruction, values, SLOT_C)));
    case OP_RECIPROCAL:
        return float_bits(1 / b);
    case OP_I2F:
        return float_bits(integer_to_float(instruction->word, values[SLOT_B]));
    default:
        return float_to_integer(instruction->word, b);
    }
}

static uint64_t single_result(const struct instruction *instruction, const lane_values values)
{
    word128 word = instruction->word;
    uint32_t a = values[SLOT_A], b = values[SLOT_B];
    bool negated = instruction->operands[SLOT_B].negated;

    switch (instruction->operation) {
    case OP_MOV:
        return b;
    case OP_SEL:
        return values[SLOT_P_IN] ? a : b;
    case OP_VIADD:
        return negated ? a - b : a + b;
    case OP_SHF:
        return funnel_shift(word, values);
    case OP_PRMT:
        return permute(values);
    case OP_SGXT:
        return extend_field(word, values);
    case OP_BMSK:
        return low_mask(b) << min_u64(a, 32);
    case OP_IABS:
        return b >> 31 ? -b : b;
    case OP_MIN_MAX:
        return min_or_max(word, a, b, values[SLOT_P_IN]);
    case OP_ADD_MIN_MAX:
        return min_or_max(word, negated ? a - b : a + b, values[SLOT_C], values[SLOT_P_IN]);
    case OP_POPC:
        return __builtin_popcount(negated ? ~b : b);
    case OP_FLO:
        return find_leading_one(word, negated ? ~b : b);
    case OP_BREV:
        return reverse_bits(b);
    default:
        return float_result(instruction, values);
    }
}

void arithmetic_compute(const struct instruction *instruction, lane_values values)
{
    switch (instruction->operation) {
    case OP_IADD3:
        add(instruction, values);
        break;
    case OP_IMAD:
    case OP_IMAD_WIDE:
    case OP_IMAD_HI:
        multiply_add(instruction, values);
        break;
    case OP_LEA:
        shift_add(instruction, values);
        break;
    case OP_LOP3:
        logic(instruction->word, values);
        break;
    case OP_PLOP3:
        predicate_logic(instruction->word, values);
        break;
    case OP_QUERY_SPACE: /* generic addresses are taken to be global */
        values[SLOT_P_OUT] = !word_bits(instruction->word, 73, 74);
        break;
    case OP_ISETP:
        compare(instruction->word, values);
        break;
    default:
        values[SLOT_D] = single_result(instruction, values);
    }
}
