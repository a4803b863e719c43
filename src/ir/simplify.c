#include "ir/simplify.h"

#include <string.h>

#include "abi/launch.h"
#include "base/util.h"

static uint64_t bound_of(const struct ir_builder *builder, struct ir_operand operand)
{
    return ir_facts(builder, operand).bound;
}

/* Every bit that a number up to bound may have. */
static uint32_t possible_bits(uint32_t bound)
{
    return bound ? UINT32_MAX >> __builtin_clz(bound) : 0;
}

static uint32_t special_bound(enum ir_special which)
{
    switch (which) {
    case IR_LANE:
        return WARP_LANES - 1;
    case IR_WARP_SLOT:
        return MAX_WARP_SLOTS - 1;
    case IR_THREAD_INDEX:
    case IR_BLOCK_SIZE:
        return MAX_BLOCK_THREADS;
    case IR_SITE_SPACE:
        return SITE_LOCAL;
    case IR_SITE_TAKEN:
        return 1;
    default:
        return UINT32_MAX;
    }
}

uint32_t ir_result_bound(const struct ir_builder *builder, const struct ir_insn *insn)
{
    uint64_t a = bound_of(builder, insn->src[0]), b = bound_of(builder, insn->src[1]);
    uint64_t c = bound_of(builder, insn->src[2]);

    switch (insn->op) {
    case IR_ADD:
        return min_u64(a + b, UINT32_MAX);
    case IR_ADD_HIGH:
        return min_u64(b + bound_of(builder, insn->src[3]) + ((a + c) >> 32), UINT32_MAX);
    case IR_MUL:
        return min_u64(a * b, UINT32_MAX);
    case IR_MUL_ADD:
        return min_u64(a * b + c, UINT32_MAX);
    case IR_MUL_HIGH:
        return a * b >> 32;
    case IR_AND:
        return min_u64(a, b);
    case IR_OR:
    case IR_XOR:
        return possible_bits(a | b);
    case IR_SHL:
        return min_u64(a << min_u64(b, 32), UINT32_MAX);
    case IR_SHR:
        return insn->src[1].is_value ? a : a >> min_u64(b, 32);
    case IR_SHL_HIGH:
        return b || c > 32 ? UINT32_MAX : a << c >> 32;
    case IR_SELECT:
        return max_u64(bound_of(builder, insn->src[4]), bound_of(builder, insn->src[5]));
    case IR_POPCOUNT:
        return 32;
    case IR_SPECIAL:
        return special_bound(insn->detail);
    case IR_SHUFFLE:
        return a;
    default:
        return UINT32_MAX;
    }
}

static bool become(struct ir_insn *insn, enum ir_op op, struct ir_operand a, struct ir_operand b)
{
    *insn = (struct ir_insn){op, .src = {a, b}};
    return true;
}

static bool become_operand(struct ir_insn *insn, struct ir_operand operand)
{
    return become(insn, IR_MOV, operand, ir_constant(0));
}

static bool fold_constants(struct ir_insn *insn)
{
    uint32_t src[IR_SOURCES];

    for (unsigned i = 0; i < IR_SOURCES; i++) {
        if (insn->src[i].is_value)
            return false;
        src[i] = insn->src[i].bits;
    }
    return insn->op < IR_SPECIAL &&
           become_operand(insn, ir_constant(ir_evaluate(insn->op, insn->detail, src)));
}

/* The instruction that computed an operand, if it is of this operation. In an earlier run, its
 * sources may have been overwritten since. */
static const struct ir_insn *made_by(const struct ir_builder *builder, struct ir_operand operand,
                                     enum ir_op op)
{
    uint32_t after = ir_facts(builder, operand).computed_before;

    if (after <= builder->run_start || builder->insns.items[after - 1].op != op)
        return NULL;
    return &builder->insns.items[after - 1];
}

enum likeness { EQUAL, UNKNOWN, UNEQUAL };

/* How the two sides of a test compare in the lanes that take one source of the choice. */
static enum likeness compare_in_arm(const struct ir_builder *builder, const struct ir_test *test,
                                    const struct ir_insn *choice, unsigned arm)
{
    enum likeness whole = EQUAL;

    for (unsigned word = 0; word < 2; word++) {
        struct ir_operand left = test->src[word], right = test->src[2 + word];
        const struct ir_insn *own = made_by(builder, left, IR_SELECT);

        if (own && own->detail == choice->detail &&
            !memcmp(own->src, choice->src, sizeof test->src))
            left = own->src[arm];
        if (!ir_same(left, right))
            whole = max_u64(whole, left.is_value || right.is_value ? UNKNOWN : UNEQUAL);
    }
    return whole;
}

struct ir_test ir_simplify_test(const struct ir_builder *builder, struct ir_test test)
{
    const struct ir_insn *choice = made_by(builder, test.src[test.src[1].is_value], IR_SELECT);

    if (builder->literal || !choice || test.condition > IR_NE)
        return test;

    enum likeness then = compare_in_arm(builder, &test, choice, 4);
    enum likeness otherwise = compare_in_arm(builder, &test, choice, 5);
    if (then == UNKNOWN || otherwise == UNKNOWN || then == otherwise)
        return test;
    return (struct ir_test){choice->detail ^ ((then == EQUAL) != (test.condition == IR_EQ)),
                            {choice->src[0], choice->src[1], choice->src[2], choice->src[3]}};
}

static bool simplify_select(const struct ir_builder *builder, struct ir_insn *insn)
{
    const struct ir_operand *src = insn->src;
    uint32_t bounds[4];

    if (ir_same(src[4], src[5]))
        return become_operand(insn, src[4]);

    struct ir_test test =
        ir_simplify_test(builder, (struct ir_test){insn->detail, {src[0], src[1], src[2], src[3]}});
    if (memcmp(test.src, src, sizeof test.src) != 0) {
        insn->detail = test.condition;
        memcpy(insn->src, test.src, sizeof test.src);
        return true;
    }
    if (src[1].is_value || src[2].is_value || src[3].is_value)
        return false;
    for (unsigned i = 0; i < 4; i++)
        bounds[i] = bound_of(builder, src[i]);
    /* A low word that stays below the other side compares as its bound does. */
    if (src[0].is_value && bounds[0] >= bounds[2])
        return false;
    return become_operand(insn, src[ir_condition_holds(insn->detail, bounds) ? 4 : 5]);
}

/* (x inner c) op d as x op (d inner c), for constants c and d. */
static bool merge_constants(const struct ir_builder *builder, struct ir_insn *insn,
                            enum ir_op inner)
{
    const struct ir_insn *first = made_by(builder, insn->src[0], inner);

    if (!first || first->src[1].is_value)
        return false;

    const uint32_t constants[IR_SOURCES] = {insn->src[1].bits, first->src[1].bits};
    return become(insn, insn->op, first->src[0], ir_constant(ir_evaluate(inner, 0, constants)));
}

/* The second source is a constant. */
static bool simplify_with_constant(const struct ir_builder *builder, struct ir_insn *insn)
{
    struct ir_operand a = insn->src[0];
    struct ir_value_facts facts = ir_facts(builder, a);
    uint32_t constant = insn->src[1].bits;

    switch (insn->op) {
    case IR_ADD:
        if (facts.addend)
            return become(insn, IR_ADD, facts.base, ir_constant(facts.addend + constant));
        return !constant && become_operand(insn, a);
    case IR_SUB:
        return become(insn, IR_ADD, a, ir_constant(-constant));
    case IR_MUL:
        if (constant == 1)
            return become_operand(insn, a);
        return merge_constants(builder, insn, IR_SHL) || merge_constants(builder, insn, IR_MUL);
    case IR_AND:
        if (!(possible_bits(facts.bound) & ~constant))
            return become_operand(insn, a);
        return merge_constants(builder, insn, IR_AND);
    case IR_SHL:
        return (!constant || constant >= 32) && become_operand(insn, constant ? ir_constant(0) : a);
    case IR_SAR:
        if (facts.bound <= INT32_MAX)
            return become(insn, IR_SHR, a, insn->src[1]);
        return !constant && become_operand(insn, a);
    case IR_OR:
    case IR_XOR:
    case IR_SHR:
        return !constant && become_operand(insn, a);
    default:
        return false;
    }
}

/* An operation on 64 bits of which one word decides the result. */
static bool simplify_wide(const struct ir_builder *builder, struct ir_insn *insn)
{
    struct ir_operand low = insn->src[0], high = insn->src[1], third = insn->src[2];
    bool far = !third.is_value && third.bits >= 32;

    switch (insn->op) {
    case IR_ADD_HIGH:
        return bound_of(builder, low) + bound_of(builder, third) <= UINT32_MAX &&
               become(insn, IR_ADD, high, insn->src[3]);
    case IR_SUB_HIGH:
        return ir_is(third, 0) && become(insn, IR_SUB, high, insn->src[3]);
    case IR_SHL_HIGH:
        if (far)
            return become(insn, IR_SHL, low, ir_constant(third.bits - 32));
        return (ir_is(third, 0) || ir_is(low, 0)) && become(insn, IR_SHL, high, third);
    case IR_SHR_LOW:
    case IR_SAR_LOW:
        if (far)
            return become(insn, insn->op == IR_SHR_LOW ? IR_SHR : IR_SAR, high,
                          ir_constant(third.bits - 32));
        return (ir_is(third, 0) || ir_is(high, 0)) && become(insn, IR_SHR, low, third);
    default:
        return false;
    }
}

/* The constant that an operand was multiplied by, if any; else 0. */
static uint32_t find_factor(const struct ir_builder *builder, struct ir_operand operand,
                            struct ir_operand *multiplied)
{
    const struct ir_insn *shift = made_by(builder, operand, IR_SHL);
    const struct ir_insn *product = shift ? shift : made_by(builder, operand, IR_MUL);

    if (!product || product->src[1].is_value)
        return 0;
    *multiplied = product->src[0];
    return ir_evaluate(product->op, 0, (uint32_t[IR_SOURCES]){1, product->src[1].bits});
}

/* Indexing, which is on the way to every access. clang writes an OR where no bit can carry. */
static bool fuse_multiplication(const struct ir_builder *builder, struct ir_insn *insn)
{
    for (unsigned side = 0; side < 2; side++) {
        struct ir_operand multiplied, addend = insn->src[!side];
        uint32_t factor = find_factor(builder, insn->src[side], &multiplied);

        if (factor && (insn->op == IR_ADD || bound_of(builder, addend) < (factor & -factor))) {
            *insn = (struct ir_insn){IR_MUL_ADD, .src = {multiplied, ir_constant(factor), addend}};
            return true;
        }
    }
    return false;
}

static bool is_commutative(enum ir_op op)
{
    return op == IR_ADD || (op >= IR_MUL && op <= IR_XOR);
}

/* Returns whether it changed anything. */
static bool simplify_once(const struct ir_builder *builder, struct ir_insn *insn)
{
    if (insn->op == IR_MOV)
        return false;
    if (fold_constants(insn))
        return true;
    if (insn->op == IR_SELECT)
        return simplify_select(builder, insn);
    if (insn->op == IR_SHUFFLE)
        return !insn->src[0].is_value && become_operand(insn, insn->src[0]);
    if (is_commutative(insn->op) && !insn->src[0].is_value)
        return become(insn, insn->op, insn->src[1], insn->src[0]);
    if ((insn->op == IR_ADD || insn->op == IR_OR) && insn->src[1].is_value)
        return fuse_multiplication(builder, insn);
    return simplify_wide(builder, insn) ||
           (!insn->src[1].is_value && simplify_with_constant(builder, insn));
}

void ir_simplify(const struct ir_builder *builder, struct ir_insn *insn)
{
    while (simplify_once(builder, insn))
        continue;
}
