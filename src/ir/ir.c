/* What the pure operations compute. Constant folding and the interpreter share it. */
#include "ir/ir.h"

#include <stdlib.h>

static uint64_t join(const uint32_t words[2])
{
    return (uint64_t)words[1] << 32 | words[0];
}

bool ir_condition_holds(enum ir_condition condition, const uint32_t src[4])
{
    uint64_t left = join(src), right = join(src + 2);
    bool negate = condition & 1;

    switch (condition & ~1u) {
    case IR_EQ:
        return (left == right) != negate;
    case IR_LT:
        return (left < right) != negate;
    case IR_GT:
        return (left > right) != negate;
    case IR_SLT:
        return ((int64_t)left < (int64_t)right) != negate;
    default:
        return ((int64_t)left > (int64_t)right) != negate;
    }
}

static uint32_t permute(uint64_t bytes, uint32_t selector)
{
    uint32_t result = 0;

    for (unsigned i = 0; i < 4; i++) {
        unsigned choice = selector >> 4 * i & 15;
        uint32_t byte = bytes >> 8 * (choice & 7) & 0xff;

        result |= (choice & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

uint32_t ir_evaluate(enum ir_op op, enum ir_condition condition, const uint32_t src[IR_SOURCES])
{
    uint32_t a = src[0], b = src[1], c = src[2];

    switch (op) {
    case IR_ADD:
        return a + b;
    case IR_SUB:
        return a - b;
    case IR_MUL:
        return a * b;
    case IR_MUL_ADD:
        return a * b + c;
    case IR_MUL_HIGH:
        return (uint64_t)a * b >> 32;
    case IR_AND:
        return a & b;
    case IR_OR:
        return a | b;
    case IR_XOR:
        return a ^ b;
    case IR_SHL:
        return b < 32 ? a << b : 0;
    case IR_SHR:
        return b < 32 ? a >> b : 0;
    case IR_SAR:
        return (int32_t)a >> (b < 32 ? b : 31);
    case IR_ADD_HIGH:
        return (join(src) + join(src + 2)) >> 32;
    case IR_SUB_HIGH:
        return (join(src) - join(src + 2)) >> 32;
    case IR_SHL_HIGH:
        return join(src) << c % 64 >> 32;
    case IR_SHR_LOW:
        return join(src) >> c % 64;
    case IR_SAR_LOW:
        return (int64_t)join(src) >> c % 64;
    case IR_PERMUTE:
        return permute(join(src), c);
    case IR_SELECT:
        return ir_condition_holds(condition, src) ? src[4] : src[5];
    case IR_POPCOUNT:
        return __builtin_popcount(a);
    case IR_HIGHEST_BIT:
        return a ? 31 - __builtin_clz(a) : -1;
    default:
        return a;
    }
}

void ir_program_free(struct ir_program *program)
{
    free(program->insns);
    *program = (struct ir_program){0};
}
