#include "sass/encode.h"

#define FORM SASS_FIELD(9, 3)
#define SOURCE_A SASS_FIELD(24, 8)
#define SOURCE_B SASS_FIELD(32, 8)
#define SOURCE_C SASS_FIELD(64, 8)
#define PREDICATE_OUT SASS_FIELD(81, 3)
#define SECOND_PREDICATE_OUT SASS_FIELD(84, 3)
#define SIGNED SASS_FIELD(73, 1)
#define SPECIAL_REGISTER SASS_FIELD(72, 8)

#define MOV_LANE_MASK SASS_FIELD(72, 4)
#define ADD_NEGATE_A SASS_FIELD(72, 1)
#define ADD_NEGATE_B SASS_FIELD(63, 1)
#define ADD_EXTENDED SASS_FIELD(74, 1)
#define ADD_SECOND_CARRY SASS_FIELD(77, 4)
#define LOGIC_TABLE SASS_FIELD(72, 8)
#define LOGIC_AND_PREDICATE SASS_FIELD(80, 1)
#define PREDICATE_TABLE_LOW SASS_FIELD(64, 3)
#define PREDICATE_TABLE_HIGH SASS_FIELD(72, 5)
#define PREDICATE_B SASS_FIELD(77, 4)
#define PREDICATE_C SASS_FIELD(68, 4)
#define PREDICATE_C_IS_UNIFORM SASS_FIELD(67, 1)
#define HAS_UNIFORM_SOURCE SASS_FIELD(91, 1)
#define QUERIED_WINDOW SASS_FIELD(73, 2)
#define SHIFT_TYPE SASS_FIELD(73, 2)
#define SHIFT_RIGHT SASS_FIELD(76, 1)
#define SHIFT_HIGH SASS_FIELD(80, 1)
#define COMPARE_LOW_RESULT SASS_FIELD(68, 4)
#define COMPARE_EXTENDED SASS_FIELD(72, 1)
#define COMPARE_OP SASS_FIELD(76, 3)
#define CLOCK_64_BITS SASS_FIELD(80, 1)
#define CONSTANT_BANK SASS_FIELD(54, 5)
#define VOTE_ANY SASS_FIELD(72, 1)
#define MATCH_ANY SASS_FIELD(79, 1)
#define SHUFFLE_LAST_LANE SASS_FIELD(40, 13)

#define MEMORY_OFFSET SASS_FIELD(40, 24)
#define MEMORY_64_BIT_ADDRESS SASS_FIELD(72, 1)
#define MEMORY_TYPE SASS_FIELD(73, 3)
#define MEMORY_ORDER SASS_FIELD(77, 4)
#define MEMORY_EVICTION SASS_FIELD(84, 3)
#define ATOMIC_OP SASS_FIELD(87, 4)
#define REDUCE_OP SASS_FIELD(87, 3)
#define REDUCE_UNIFORM_ADDEND SASS_FIELD(64, 6)
#define REDUCE_PAIR_PLUS_UNIFORM SASS_FIELD(90, 2)
#define FENCE_SCOPE SASS_FIELD(76, 3)
#define FENCE_KIND SASS_FIELD(79, 1)
#define CACHE_OP SASS_FIELD(87, 4)

#define BRANCH_LOW SASS_FIELD(16, 8)
#define KEEPS_CALL_DEPTH SASS_FIELD(86, 1)
#define BRANCH_HIGH SASS_FIELD(34, 48)

enum {
    FORM_IMMEDIATE_B = 4,
    FORM_UNIFORM_B = 6,
    ORDER_WEAK = 0,
    ORDER_STRONG_GPU = 7, /* past the L1 cache, which SMs do not keep coherent */
    ORDER_STRONG_SYSTEM = 10,
    EVICT_NORMAL = 1,
    ATOMIC_TYPE_U64 = 2,
    FENCE_GPU = 2,
    FENCE_SYSTEM = 3,
    CACHE_INVALIDATE_ALL = 4,
    UNIFORM_ZERO = 63,
    LONGEST_STALL_WITHOUT_YIELD = 11,
};

static void set_register(struct sass_word *word, struct sass_field field,
                         struct sass_operand operand)
{
    sass_set(word, field, operand.kind == OPERAND_ZERO ? SASS_RZ : operand.number);
}

static void set_predicate(struct sass_word *word, struct sass_field field,
                          struct sass_predicate predicate)
{
    sass_set(word, field,
             (predicate.named ? predicate.number : SASS_ALWAYS) | predicate.negate << 3);
}

static void set_source_b(struct sass_word *word, struct sass_operand operand)
{
    if (operand.kind == OPERAND_IMMEDIATE) {
        sass_set(word, FORM, FORM_IMMEDIATE_B);
        sass_set(word, SASS_IMMEDIATE, operand.number);
    } else if (operand.kind == OPERAND_UNIFORM) {
        sass_set(word, FORM, FORM_UNIFORM_B);
        sass_set(word, SOURCE_B, operand.number);
        sass_set(word, HAS_UNIFORM_SOURCE, 1);
    } else {
        set_register(word, SOURCE_B, operand);
        sass_set(word, ADD_NEGATE_B, operand.negate);
    }
}

static void set_two_sources(struct sass_word *word, const struct sass_insn *insn)
{
    set_register(word, SOURCE_A, insn->src[0]);
    set_source_b(word, insn->src[1]);
}

static void set_three_operands(struct sass_word *word, const struct sass_insn *insn)
{
    set_register(word, SASS_DST, insn->dst);
    set_two_sources(word, insn);
    set_register(word, SOURCE_C, insn->src[2]);
}

/* IADD3, IMAD and LOP3 can take a predicate in and give one out. */
static void set_carries(struct sass_word *word, const struct sass_insn *insn)
{
    set_three_operands(word, insn);
    set_predicate(word, PREDICATE_OUT, insn->predicate_out);
    if (insn->extended)
        set_predicate(word, SASS_PREDICATE_IN, insn->predicate_in);
    else
        sass_set(word, SASS_PREDICATE_IN, SASS_NEVER);
}

static void encode_arithmetic(struct sass_word *word, const struct sass_insn *insn)
{
    switch (insn->op) {
    case SASS_MOV:
        set_register(word, SASS_DST, insn->dst);
        set_source_b(word, insn->src[1]);
        sass_set(word, MOV_LANE_MASK, 0xf);
        break;
    case SASS_IADD3:
        set_carries(word, insn);
        sass_set(word, ADD_NEGATE_A, insn->src[0].negate);
        sass_set(word, ADD_EXTENDED, insn->extended);
        sass_set(word, ADD_SECOND_CARRY, SASS_NEVER);
        sass_set(word, SECOND_PREDICATE_OUT, SASS_ALWAYS);
        break;
    case SASS_LOP3:
        set_carries(word, insn);
        sass_set(word, LOGIC_TABLE, insn->mode);
        sass_set(word, LOGIC_AND_PREDICATE, insn->extended);
        break;
    case SASS_PLOP3:
        sass_set(word, PREDICATE_TABLE_LOW, insn->mode);
        sass_set(word, PREDICATE_TABLE_HIGH, insn->mode >> PREDICATE_TABLE_LOW.width);
        set_predicate(word, PREDICATE_OUT, insn->predicate_out);
        sass_set(word, SECOND_PREDICATE_OUT, SASS_ALWAYS);
        set_predicate(word, SASS_PREDICATE_IN, insn->predicate_in);
        sass_set(word, PREDICATE_B, SASS_ALWAYS);
        set_predicate(word, PREDICATE_C, insn->low_compare);
        sass_set(word, PREDICATE_C_IS_UNIFORM, insn->uniform_predicate);
        break;
    case SASS_P2R:
        set_register(word, SASS_DST, insn->dst);
        /* fall through */
    case SASS_R2P:
        set_two_sources(word, insn);
        break;
    case SASS_SHF:
        set_three_operands(word, insn);
        sass_set(word, SHIFT_TYPE, insn->mode);
        sass_set(word, SHIFT_RIGHT, insn->right);
        sass_set(word, SHIFT_HIGH, insn->high);
        break;
    case SASS_PRMT:
        set_three_operands(word, insn);
        break;
    case SASS_SEL:
        set_register(word, SASS_DST, insn->dst);
        set_two_sources(word, insn);
        set_predicate(word, SASS_PREDICATE_IN, insn->predicate_in);
        break;
    case SASS_ISETP:
        set_two_sources(word, insn);
        set_predicate(word, COMPARE_LOW_RESULT, insn->low_compare);
        sass_set(word, COMPARE_EXTENDED, insn->extended);
        sass_set(word, SIGNED, insn->is_signed);
        sass_set(word, COMPARE_OP, insn->mode);
        set_predicate(word, PREDICATE_OUT, insn->predicate_out);
        sass_set(word, SECOND_PREDICATE_OUT, SASS_ALWAYS);
        set_predicate(word, SASS_PREDICATE_IN, insn->predicate_in);
        break;
    case SASS_VOTE:
        set_register(word, SASS_DST, insn->dst);
        sass_set(word, VOTE_ANY, 1);
        set_predicate(word, PREDICATE_OUT, insn->predicate_out);
        set_predicate(word, SASS_PREDICATE_IN, insn->predicate_in);
        break;
    default: /* the multiplications */
        set_carries(word, insn);
        sass_set(word, SIGNED, insn->is_signed);
    }
}

static unsigned unsigned_memory_type(unsigned size)
{
    return size == 16 ? 6 : size == 8 ? 5 : size == 4 ? 4 : size == 2 ? 2 : 0;
}

static void encode_queued(struct sass_word *word, const struct sass_insn *insn)
{
    set_register(word, SASS_DST, insn->dst);
    switch (insn->op) {
    case SASS_POPC:
        set_source_b(word, insn->src[1]);
        break;
    case SASS_FLO:
        set_source_b(word, insn->src[1]);
        sass_set(word, PREDICATE_OUT, SASS_ALWAYS);
        break;
    case SASS_LDC:
        set_register(word, SOURCE_A, insn->src[0]);
        sass_set(word, SASS_CONSTANT_OFFSET, insn->offset);
        sass_set(word, CONSTANT_BANK, insn->mode);
        sass_set(word, MEMORY_TYPE, unsigned_memory_type(insn->size));
        break;
    case SASS_MATCH:
        set_register(word, SOURCE_A, insn->src[0]);
        sass_set(word, MATCH_ANY, 1);
        sass_set(word, PREDICATE_OUT, SASS_ALWAYS);
        break;
    case SASS_SHFL:
        set_two_sources(word, insn);
        sass_set(word, SHUFFLE_LAST_LANE, 31);
        sass_set(word, PREDICATE_OUT, SASS_ALWAYS);
        break;
    case SASS_QSPC:
        set_register(word, SOURCE_A, insn->src[0]);
        sass_set(word, MEMORY_64_BIT_ADDRESS, 1);
        sass_set(word, QUERIED_WINDOW, insn->mode);
        set_predicate(word, PREDICATE_OUT, insn->predicate_out);
        break;
    default: /* S2R and CS2R */
        sass_set(word, SPECIAL_REGISTER, insn->mode);
        sass_set(word, CLOCK_64_BITS, insn->op == SASS_CS2R);
    }
}

static void encode_memory(struct sass_word *word, const struct sass_insn *insn)
{
    static const uint8_t orders[] = {[SCOPE_GPU] = ORDER_STRONG_GPU,
                                     [SCOPE_SYSTEM] = ORDER_STRONG_SYSTEM,
                                     [SCOPE_THREAD] = ORDER_WEAK};
    enum sass_op op = insn->op;
    bool load = op == SASS_LDG || op == SASS_LDL || op == SASS_LDS;
    bool fetch = op == SASS_ATOMG || op == SASS_ATOMG_CAS;
    bool atomic = fetch || op == SASS_REDG;

    set_register(word, SOURCE_A, insn->src[0]);
    sass_set(word, MEMORY_OFFSET, (uint64_t)insn->offset);
    if (atomic)
        sass_set(word, MEMORY_TYPE, insn->size == 8 ? ATOMIC_TYPE_U64 : 0);
    else
        sass_set(word, MEMORY_TYPE, unsigned_memory_type(insn->size));
    if (load || fetch)
        set_register(word, SASS_DST, insn->dst);
    if (!load)
        set_register(word, SOURCE_B, insn->src[1]);
    if (op != SASS_LDS && op != SASS_STS)
        sass_set(word, MEMORY_EVICTION, EVICT_NORMAL);
    if (atomic || op == SASS_LDG || op == SASS_STG) {
        sass_set(word, MEMORY_64_BIT_ADDRESS, 1);
        sass_set(word, MEMORY_ORDER, orders[insn->scope]);
    }
    if (fetch || op == SASS_LDG)
        sass_set(word, PREDICATE_OUT, SASS_ALWAYS);
    if (op == SASS_ATOMG)
        sass_set(word, ATOMIC_OP, insn->mode);
    if (op == SASS_ATOMG_CAS)
        set_register(word, SOURCE_C, insn->src[2]);
    if (op == SASS_REDG) {
        sass_set(word, REDUCE_OP, insn->mode);
        sass_set(word, REDUCE_UNIFORM_ADDEND, UNIFORM_ZERO);
        sass_set(word, REDUCE_PAIR_PLUS_UNIFORM, 3);
    }
}

void sass_lengthen_branch(struct sass_word *word, int64_t by)
{
    uint64_t distance =
        sass_get(*word, BRANCH_HIGH) << BRANCH_LOW.width | sass_get(*word, BRANCH_LOW);

    distance += (uint64_t)by * 4; /* in 4-byte units */
    sass_set(word, BRANCH_LOW, distance);
    sass_set(word, BRANCH_HIGH, distance >> BRANCH_LOW.width);
}

static void encode_control(struct sass_word *word, const struct sass_insn *insn)
{
    bool jumps = insn->op == SASS_BRA || insn->op == SASS_CALL || insn->op == SASS_RET;

    if (jumps) /* it counts from the next instruction */
        sass_lengthen_branch(word, (int64_t)insn->offset - 1);
    if (jumps && insn->op != SASS_BRA)
        sass_set(word, KEEPS_CALL_DEPTH, 1);
    if (insn->op == SASS_RET) /* added to the target */
        set_register(word, SOURCE_A, insn->src[0]);
    if (jumps || insn->op == SASS_EXIT)
        sass_set(word, SASS_PREDICATE_IN, SASS_ALWAYS);
    if (insn->op == SASS_MEMBAR) {
        sass_set(word, FENCE_SCOPE, insn->scope == SCOPE_SYSTEM ? FENCE_SYSTEM : FENCE_GPU);
        sass_set(word, FENCE_KIND, insn->mode);
    }
    if (insn->op == SASS_CCTL) {
        sass_set(word, SOURCE_A, SASS_RZ);
        sass_set(word, CACHE_OP, CACHE_INVALIDATE_ALL);
    }
}

void sass_set_stall(struct sass_word *word, unsigned stall)
{
    sass_set(word, SASS_STALL, stall);
    sass_set(word, SASS_NO_YIELD, stall && stall <= LONGEST_STALL_WITHOUT_YIELD);
}

struct sass_word sass_encode(const struct sass_insn *insn)
{
    struct sass_word word = {0};

    sass_set(&word, SASS_OPCODE, sass_ops[insn->op].opcode);
    set_predicate(&word, SASS_GUARD, insn->guard);
    switch (sass_ops[insn->op].pipe) {
    case PIPE_ALU:
    case PIPE_MULTIPLY:
        encode_arithmetic(&word, insn);
        break;
    case PIPE_CLOCK:
    case PIPE_QUEUED:
        encode_queued(&word, insn);
        break;
    case PIPE_MEMORY:
        encode_memory(&word, insn);
        break;
    case PIPE_CONTROL:
        encode_control(&word, insn);
        break;
    }
    sass_set_stall(&word, insn->control.stall);
    sass_set(&word, SASS_WRITE_BARRIER, insn->control.write_barrier);
    sass_set(&word, SASS_READ_BARRIER, insn->control.read_barrier);
    sass_set(&word, SASS_WAIT_MASK, insn->control.wait_mask);
    return word;
}
