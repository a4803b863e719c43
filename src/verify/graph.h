/* A program as steps: calls inlined, in the order of verified.h, with loops and liveness. */
#pragma once

#include "bpf/program.h"
#include "verify/fault.h"
#include "verify/verified.h"

/* Each frame has its own r6 to r9, so a call saves nothing. r10 has no place: it is constant. */
enum {
    SHARED_REGISTERS = 6,
    FRAME_REGISTERS = 4,
    ALL_REGISTERS = SHARED_REGISTERS + FRAME_REGISTERS * EBPF_MAX_FRAMES,
};

/* What a later print's format seems to be made from. */
struct format_sources {
    uint64_t registers;                    /* by register_place */
    uint64_t bytes[EBPF_FRAME_BYTES / 64]; /* of the step's own frame, at this depth */
    uint64_t depth;
};

struct liveness {
    uint64_t registers;              /* exact, by register_place */
    uint64_t decisive;               /* those of them that seem to reach an address or a branch */
    uint64_t slots[EBPF_MAX_FRAMES]; /* of 8 bytes. A guess, since pointers reach anywhere */
    struct format_sources format;
};

struct node {
    struct ebpf_insn insn;
    uint32_t pc;
    uint8_t depth;
    uint32_t next, target, loop_last; /* as in struct verified_step, taken or not */
    uint32_t loop;                    /* the header of the innermost loop that holds it */
    uint32_t outer_loop;              /* in a header, that of the loop around its own */
    struct liveness live;             /* before it runs */
};

struct graph {
    struct node *nodes; /* release with free */
    uint32_t count;
    unsigned frames; /* the deepest chain of calls, with the main function */
};

static inline unsigned register_place(unsigned reg, unsigned depth)
{
    return reg < SHARED_REGISTERS ? reg : reg + FRAME_REGISTERS * depth;
}

static inline bool graph_loop_holds(const struct graph *graph, uint32_t header, uint32_t step)
{
    return header <= step && step <= graph->nodes[header].loop_last;
}

/* Whether a step is a branch out of a loop, which may be STEP_NONE. */
static inline bool graph_leaves_loop(const struct graph *graph, const struct node *node,
                                     uint32_t header)
{
    return node->insn.kind == EBPF_BRANCH && header != STEP_NONE &&
           !(graph_loop_holds(graph, header, node->next) &&
             graph_loop_holds(graph, header, node->target));
}

/* The passes that build a graph, in order. */
int graph_inline(struct graph *graph, const struct ebpf_program *program, struct fault *fault);
int graph_order(struct graph *graph, struct fault *fault);
void graph_find_liveness(struct graph *graph);
int graph_find_format_sources(struct graph *graph);

/* Which of its fields an ALU instruction or branch reads as a register. */
bool insn_reads_dst(const struct ebpf_insn *insn);
bool insn_reads_src(const struct ebpf_insn *insn);

/* Masks of r0 to r10. A helper's arguments count as read, even optional ones. */
unsigned insn_reads(const struct ebpf_insn *insn);
unsigned insn_writes(const struct ebpf_insn *insn);

/* From such a mask to one of places. */
uint64_t register_places(unsigned registers, unsigned depth);
