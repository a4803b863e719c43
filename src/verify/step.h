/* One step in one state: what must hold (require*.c) and what it does (transfer*.c, branch.c). */
#pragma once

#include "abi/format.h"
#include "abi/helper.h"
#include "verify/state.h"
#include "verify/verify.h"

/* What stays the same while a program is followed. */
struct machine {
    const struct ebpf_program *program;
    const struct graph *graph;
    const struct map_set *maps;
    const struct verify_options *options;
    const struct probe *probe;
    struct terms terms;
};

/* Whether two steps are copies of one expression, by inlining or unrolling. */
static inline bool machine_same_source(const struct machine *machine, uint32_t a, uint32_t b)
{
    uint32_t pc_a = machine->graph->nodes[a].pc, pc_b = machine->graph->nodes[b].pc;
    const struct ebpf_line *line_a = ebpf_program_line(machine->program, pc_a);
    const struct ebpf_line *line_b = ebpf_program_line(machine->program, pc_b);

    return pc_a == pc_b ||
           (line_a && line_b && line_a->line == line_b->line && line_a->column == line_b->column);
}

/* A use of memory. The pointer includes the instruction's offset. */
struct access {
    struct value pointer;
    uint32_t size; /* at most; 0 if there is no access */
    uint8_t alignment;
    bool writes;
    bool may_be_unwritten; /* an event's bytes, which decide nothing in the probe */
    const bool *padding;   /* or NULL: the bytes that may be unwritten anyway */
    bool has_unwritten;    /* set by access_require, where one of those two lets it pass */
};

/* Text in memory, which ends at a NUL or after size bytes. */
struct string {
    struct access access;
    uint32_t sure_size;
    bool has_nul;         /* within its size */
    const char *constant; /* in a frozen map, or NULL */
};

struct print {
    char format[FORMAT_MAX_BYTES];
    uint32_t argument_count;
    struct string strings[FORMAT_MAX_ARGS]; /* of size 0 for a number */
};

/* What the checks found out about a step. */
struct operation {
    const struct helper *helper;
    uint64_t maps;                           /* that a helper's map argument may name */
    struct access accesses[HELPER_MAX_ARGS]; /* numbered like verified_step.pointers */
    uint32_t size_min, size_max;
    struct print print; /* if the helper prints */
};

struct check {
    const struct machine *machine;
    const struct node *node;
    const struct state *state;
    struct operation *operation;
    struct fault *fault;
};

static inline struct value register_of(const struct check *check, unsigned reg)
{
    return state_register(check->state, reg, check->node->depth);
}

int step_require(const struct machine *machine, const struct node *node, const struct state *state,
                 struct operation *out, struct fault *fault);

/* require_call.c */
int require_call(const struct check *check);
int require_no_records(const struct check *check);

/* require_print.c: after the call's other checks. */
int require_print(const struct check *check);

/* The offset at which all that a checked pointer may point into has ended. */
uint32_t access_region_end(const struct machine *machine, const struct state *state,
                           const struct value *pointer);

/* access.c: checks a use of memory and sets its alignment. "what" names it in the fault. */
int access_require(const struct machine *machine, const struct state *state, struct access *access,
                   const char *what, struct fault *fault);

/* What a checked pointer's memory holds. */
struct value memory_load(const struct machine *machine, const struct state *state,
                         const struct value *pointer, unsigned size);

int memory_store(struct state *state, const struct access *access, struct value value);
void unset_registers(struct state *state, const struct node *node); /* those that it writes */

/* transfer_call.c */
int transfer_call(struct machine *machine, const struct node *node,
                  const struct operation *operation, struct state *state);

/* For all but branches. */
int step_transfer(struct machine *machine, const struct node *node,
                  const struct operation *operation, struct state *state);

/* The dst and the src or imm of an instruction. What it does not read is 0. */
struct operands {
    struct value left, right;
};

struct operands step_operands(const struct node *node, const struct state *state);

/* Narrows a branch's operands to one outcome. False if it cannot happen. */
bool branch_assume(const struct machine *machine, const struct ebpf_insn *insn, bool taken,
                   struct operands *operands);
/* Then narrows the state, which may also show that the outcome cannot happen. */
bool branch_apply(struct machine *machine, const struct node *node, const struct operands *narrowed,
                  struct state *state);
