/* Guesses what a print's format is made from. Compilers merge prints that differ in their format
 * alone, and paths that disagree on its sources must reach the call apart. */
#include <stdlib.h>
#include <string.h>

#include "abi/helper.h"
#include "base/util.h"
#include "verify/graph.h"

enum { FORMAT_REGISTER = 1, SIZE_REGISTER = 2 };

/* Bytes of the current frame, counted from r10. */
struct span {
    int32_t offset, size;
};

static bool takes_format(const struct ebpf_insn *insn)
{
    return insn->kind == EBPF_CALL_HELPER && insn->has_imm &&
           (insn->imm == HELPER_TRACE_PRINTK || insn->imm == HELPER_TRACE_VPRINTK);
}

/* Reads the steps as if they all ran in turn, to see where each format is on the stack. */
static bool find_spans(const struct graph *graph, struct span *spans)
{
    int64_t offsets[EBPF_REGISTERS] = {0};
    unsigned in_frame = 1u << EBPF_FRAME_POINTER;
    uint32_t size = 0;
    bool prints = false;

    for (uint32_t step = 0; step < graph->count; step++) {
        const struct ebpf_insn *insn = &graph->nodes[step].insn;
        bool moves = insn->kind == EBPF_ALU && insn->alu == EBPF_MOV;

        if (moves && insn->has_imm && insn->dst == SIZE_REGISTER &&
            (uint64_t)insn->imm <= EBPF_FRAME_BYTES)
            size = max_u64(size, insn->imm);
        if (takes_format(insn) && (in_frame >> FORMAT_REGISTER & 1))
            spans[step] = (struct span){(int32_t)offsets[FORMAT_REGISTER], (int32_t)size};
        prints |= takes_format(insn);
        if (takes_format(insn))
            size = 0;
        if (moves && !insn->has_imm && (in_frame >> insn->src & 1)) {
            in_frame |= 1u << insn->dst;
            offsets[insn->dst] = offsets[insn->src];
        } else if (insn->kind == EBPF_ALU && insn->alu == EBPF_ADD && insn->has_imm) {
            offsets[insn->dst] += insn->imm;
        } else {
            in_frame &= ~insn_writes(insn);
        }
    }
    return prints;
}

/* Sets or clears the bytes, and returns whether any was set. */
static bool put_bytes(struct format_sources *sources, struct span span, bool value)
{
    int64_t first = (int64_t)EBPF_FRAME_BYTES + span.offset;
    bool was_set = false;

    for (int64_t at = first; at >= 0 && at < first + span.size && at < EBPF_FRAME_BYTES; at++) {
        uint64_t *word = &sources->bytes[at / 64], bit = UINT64_C(1) << at % 64;

        was_set |= (*word & bit) != 0;
        *word = value ? *word | bit : *word & ~bit;
    }
    return was_set;
}

static void add_sources(struct format_sources *sources, const struct graph *graph, uint32_t step)
{
    if (step == STEP_NONE)
        return;
    sources->registers |= graph->nodes[step].live.format.registers;
    for (size_t i = 0; i < ARRAY_COUNT(sources->bytes); i++)
        sources->bytes[i] |= graph->nodes[step].live.format.bytes[i];
}

static struct format_sources sources_before(const struct graph *graph, const struct node *node,
                                            struct span format)
{
    const struct ebpf_insn *insn = &node->insn;
    struct span accessed = {insn->offset, insn->size};
    struct format_sources sources = {.depth = node->depth};
    unsigned reads = 0;

    add_sources(&sources, graph, node->next);
    add_sources(&sources, graph, node->target);
    uint64_t written = register_places(insn_writes(insn), node->depth);

    if ((sources.registers & written) && (insn->kind == EBPF_ALU || insn->kind == EBPF_LOAD))
        reads = insn_reads(insn);
    if (reads && insn->kind == EBPF_LOAD && insn->src == EBPF_FRAME_POINTER)
        put_bytes(&sources, accessed, true);
    if (insn->kind == EBPF_STORE && insn->dst == EBPF_FRAME_POINTER &&
        put_bytes(&sources, accessed, false))
        reads = insn_reads(insn);
    if (takes_format(insn) || insn->kind == EBPF_CALL_LOCAL || insn->kind == EBPF_EXIT)
        memset(sources.bytes, 0, sizeof sources.bytes);
    if (takes_format(insn)) {
        reads = 1u << FORMAT_REGISTER | 1u << SIZE_REGISTER;
        put_bytes(&sources, format, true);
    }
    sources.registers = (sources.registers & ~written) | register_places(reads, node->depth);
    return sources;
}

int graph_find_format_sources(struct graph *graph)
{
    struct span *spans = calloc(graph->count, sizeof *spans);

    if (!spans)
        return -ENOMEM;
    for (uint32_t step = find_spans(graph, spans) ? graph->count : 0; step--;)
        graph->nodes[step].live.format = sources_before(graph, &graph->nodes[step], spans[step]);
    free(spans);
    return 0;
}
