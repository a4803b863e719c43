/* Which registers and stack slots may still be read. */
#include <string.h>

#include "abi/helper.h"
#include "verify/graph.h"

enum { ARGUMENT_REGISTERS = 0x3e, CALLEE_SAVED_REGISTERS = 0x3c0 };

bool insn_reads_dst(const struct ebpf_insn *insn)
{
    return insn->kind == EBPF_BRANCH || (insn->alu != EBPF_MOV && insn->alu != EBPF_MOVSX);
}

bool insn_reads_src(const struct ebpf_insn *insn)
{
    return !insn->has_imm &&
           (insn->kind == EBPF_BRANCH ||
            (insn->alu != EBPF_NEG && insn->alu != EBPF_SWAP && insn->alu != EBPF_TRUNCATE));
}

static unsigned helper_reads(const struct ebpf_insn *insn)
{
    const struct helper *helper = helper_find(insn->imm);
    unsigned reads = 0;

    if (!insn->has_imm)
        return ARGUMENT_REGISTERS | 1u << insn->dst;
    for (unsigned i = 0; helper && i < HELPER_MAX_ARGS; i++)
        reads |= (helper->args[i] != ARG_NONE) << (i + 1);
    return reads;
}

unsigned insn_reads(const struct ebpf_insn *insn)
{
    switch (insn->kind) {
    case EBPF_ALU:
    case EBPF_BRANCH:
        return insn_reads_dst(insn) << insn->dst | insn_reads_src(insn) << insn->src;
    case EBPF_LOAD:
        return 1u << insn->src;
    case EBPF_STORE:
        return 1u << insn->dst | !insn->has_imm << insn->src;
    case EBPF_ATOMIC:
        return 1u << insn->dst | 1u << insn->src | (insn->atomic == EBPF_ATOMIC_CMPXCHG);
    case EBPF_CALL_HELPER:
        return helper_reads(insn);
    default:
        return 0;
    }
}

unsigned insn_writes(const struct ebpf_insn *insn)
{
    switch (insn->kind) {
    case EBPF_ALU:
    case EBPF_LOAD:
    case EBPF_LOAD_IMM:
    case EBPF_LOAD_MAP:
    case EBPF_LOAD_MAP_VALUE:
        return 1u << insn->dst;
    case EBPF_ATOMIC:
        return insn->atomic == EBPF_ATOMIC_CMPXCHG ? 1 : insn->fetch << insn->src;
    case EBPF_CALL_HELPER:
        return ARGUMENT_REGISTERS | 1;
    case EBPF_CALL_LOCAL:
        return 1;
    case EBPF_EXIT:
        return ARGUMENT_REGISTERS | CALLEE_SAVED_REGISTERS;
    default:
        return 0;
    }
}

uint64_t register_places(unsigned registers, unsigned depth)
{
    return (registers & (ARGUMENT_REGISTERS | 1)) | (uint64_t)(registers & CALLEE_SAVED_REGISTERS)
                                                        << FRAME_REGISTERS * depth;
}

static uint64_t slot_bit(int64_t offset)
{
    return offset < 0 && offset >= -EBPF_FRAME_BYTES
               ? UINT64_C(1) << (EBPF_FRAME_BYTES + offset) / 8
               : 0;
}

/* clang takes a variable's address as "rX = r10; rX += offset", and spills below all variables. */
static void find_addressed_slots(const struct graph *graph, uint64_t *addressed)
{
    for (const struct node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        const struct ebpf_insn *insn = &node->insn, *after;
        uint64_t lowest = 0;

        if (insn->kind != EBPF_ALU || !(insn_reads(insn) >> EBPF_FRAME_POINTER))
            continue;
        after = &graph->nodes[node->next].insn;
        if (after->kind == EBPF_ALU && after->alu == EBPF_ADD && after->has_imm &&
            after->dst == insn->dst)
            lowest = slot_bit(after->imm);
        addressed[node->depth] |= lowest ? -lowest : UINT64_MAX;
    }
}

static void add_live(struct liveness *live, const struct graph *graph, uint32_t step)
{
    if (step == STEP_NONE)
        return;
    live->registers |= graph->nodes[step].live.registers;
    live->decisive |= graph->nodes[step].live.decisive;
    for (unsigned frame = 0; frame < graph->frames; frame++)
        live->slots[frame] |= graph->nodes[step].live.slots[frame];
}

static uint64_t decisive_before(const struct node *node, uint64_t after)
{
    const struct ebpf_insn *insn = &node->insn;
    uint64_t written = register_places(insn_writes(insn), node->depth);
    unsigned reads = insn_reads(insn);

    if (insn->kind == EBPF_ALU && !(after & written))
        reads = 0;
    else if ((insn->kind == EBPF_STORE || insn->kind == EBPF_ATOMIC) &&
             insn->dst != EBPF_FRAME_POINTER)
        reads = 1u << insn->dst;
    return (after & ~written) | register_places(reads, node->depth);
}

static struct liveness live_before(const struct graph *graph, const struct node *node,
                                   const uint64_t *addressed)
{
    const struct ebpf_insn *insn = &node->insn;
    struct liveness live = {0};
    bool loads = insn->kind == EBPF_LOAD || insn->kind == EBPF_ATOMIC;
    bool direct = (insn->kind == EBPF_LOAD ? insn->src : insn->dst) == EBPF_FRAME_POINTER;

    add_live(&live, graph, node->next);
    add_live(&live, graph, node->target);
    live.registers &= ~register_places(insn_writes(insn), node->depth);
    live.registers |= register_places(insn_reads(insn), node->depth);
    live.decisive = decisive_before(node, live.decisive);
    if (insn->kind == EBPF_EXIT)
        live.slots[node->depth] = 0;
    else if (insn->kind == EBPF_STORE && direct && insn->size == 8)
        live.slots[node->depth] &= ~slot_bit(insn->offset);
    else if (loads && direct)
        live.slots[node->depth] |= slot_bit(insn->offset);
    else if (loads || insn->kind == EBPF_CALL_HELPER)
        for (unsigned frame = 0; frame <= node->depth; frame++)
            live.slots[frame] |= addressed[frame];
    return live;
}

void graph_find_liveness(struct graph *graph)
{
    uint64_t addressed[EBPF_MAX_FRAMES] = {0};

    find_addressed_slots(graph, addressed);
    for (uint32_t step = graph->count; step--;) {
        struct node *node = &graph->nodes[step];
        struct liveness live = live_before(graph, node, addressed);

        if (node->loop_last != STEP_NONE && memcmp(&live, &node->live, sizeof live) != 0)
            step = node->loop_last + 1;
        node->live = live;
    }
}
