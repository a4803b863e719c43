/* Keeps what the probe's effects depend on: values, and the choice of enabled lanes. */
#include "ir/blocks.h"

/* A jump costs about as much as this many idle instructions. */
enum { WORTH_SKIPPING = 16 };

#define NOWHERE UINT32_MAX

struct node {
    uint32_t enabler;      /* the instruction that chose its lanes */
    uint32_t other_writer; /* of the same value */
    bool needed;
};

struct pruning {
    struct ir_program *program;
    struct node *nodes;
    uint32_t *writer; /* the last of each value */
    bool *read;       /* for each value */
    uint32_t *pending, pending_count;
};

static void need(struct pruning *pruning, uint32_t at)
{
    if (at != NOWHERE && !pruning->nodes[at].needed) {
        pruning->nodes[at].needed = true;
        pruning->pending[pruning->pending_count++] = at;
    }
}

static bool has_effect(enum ir_op op)
{
    return (op >= IR_STORE && op <= IR_END_THREAD) || op == IR_JUMP_IF_ANY;
}

static void link_nodes(struct pruning *pruning)
{
    const struct ir_program *program = pruning->program;
    uint32_t enabler = NOWHERE;

    for (uint32_t value = 0; value < program->value_count; value++)
        pruning->writer[value] = NOWHERE;
    for (uint32_t at = 0; at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];
        bool starts_afresh = insn->op == IR_ENABLE_ALL || insn->op == IR_ENABLE;

        pruning->nodes[at].enabler = starts_afresh ? NOWHERE : enabler;
        pruning->nodes[at].other_writer = pruning->writer[insn->dst[0]];
        for (unsigned i = 0; i < 2 && insn->dst[i]; i++)
            pruning->writer[insn->dst[i]] = at;
        if (starts_afresh || insn->op == IR_NARROW)
            enabler = at;
        if (has_effect(insn->op))
            need(pruning, at);
    }
}

static void follow_needs(struct pruning *pruning)
{
    while (pruning->pending_count) {
        uint32_t at = pruning->pending[--pruning->pending_count];
        const struct ir_operand *src = pruning->program->insns[at].src;

        need(pruning, pruning->nodes[at].enabler);
        for (unsigned i = 0; i < IR_SOURCES; i++) {
            if (!src[i].is_value || pruning->read[src[i].bits])
                continue;
            pruning->read[src[i].bits] = true;
            for (uint32_t writer = pruning->writer[src[i].bits]; writer != NOWHERE;
                 writer = pruning->nodes[writer].other_writer)
                need(pruning, writer);
        }
    }
}

static bool skips_enough(const struct pruning *pruning, uint32_t jump)
{
    const struct ir_insn *insns = pruning->program->insns;
    unsigned cost = 0;

    for (uint32_t at = jump + 1; insns[at].op != IR_LABEL || insns[at].offset != insns[jump].offset;
         at++)
        cost += insns[at].op == IR_FENCE ? WORTH_SKIPPING : pruning->nodes[at].needed;
    return cost >= (insns[jump].detail == IR_ALWAYS_PAYS ? 1 : WORTH_SKIPPING);
}

static void remove_the_rest(struct pruning *pruning, bool *label_used)
{
    struct ir_program *program = pruning->program;
    uint32_t kept = 0;

    for (uint32_t at = 0; at < program->insn_count; at++) {
        const struct ir_insn *insn = &program->insns[at];

        if (insn->op == IR_JUMP_IF_ANY ||
            (insn->op == IR_JUMP_IF_NONE && skips_enough(pruning, at)))
            label_used[insn->offset] = true;
    }
    for (uint32_t at = 0; at < program->insn_count; at++) {
        struct ir_insn insn = program->insns[at];

        if (insn.op == IR_ATOMIC && !pruning->read[insn.dst[0]] && !pruning->read[insn.dst[1]])
            insn.dst[0] = insn.dst[1] = IR_NO_VALUE;
        if (insn.op >= IR_LABEL ? label_used[insn.offset] : pruning->nodes[at].needed)
            program->insns[kept++] = insn;
    }
    program->insn_count = kept;
}

bool ir_prune(struct ir_program *program)
{
    struct arena arena = {0};
    struct pruning pruning = {
        .program = program,
        .nodes = arena_alloc(&arena, program->insn_count, sizeof *pruning.nodes),
        .writer = arena_alloc(&arena, program->value_count, sizeof *pruning.writer),
        .read = arena_alloc(&arena, program->value_count, sizeof *pruning.read),
        .pending = arena_alloc(&arena, program->insn_count, sizeof *pruning.pending),
    };
    bool *label_used = arena_alloc(&arena, program->label_count, sizeof *label_used);
    bool fits = pruning.nodes && pruning.writer && pruning.read && pruning.pending && label_used;

    if (fits) {
        link_nodes(&pruning);
        follow_needs(&pruning);
        remove_the_rest(&pruning, label_used);
    }
    arena_free(&arena);
    return fits;
}
