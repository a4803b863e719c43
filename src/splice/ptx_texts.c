/* The probes as PTX. A module's target decides the text, so each module gets its own. */
#include "abi/helper.h"
#include "base/util.h"
#include "splice/ptx_rewrite.h"

static void add_needs(struct probe_text *sum, const struct probe_text *text)
{
    sum->inputs |= text->inputs;
    sum->arguments |= text->arguments;
    sum->local_bytes = max_u64(sum->local_bytes, text->local_bytes);
}

static int make_text(struct ptx_rewrite *rewrite, const struct ir_program *program,
                     struct probe_text *out, struct error *reason)
{
    const struct ptx_header *header = &rewrite->module.header;

    if (!program->insn_count)
        return 0;

    int status = ptx_generate(program, header, &out->block, reason);

    if (status)
        return status;
    if (out->block.arch > header->arch)
        return error_set(reason, ENOTSUP, "its PTX is for sm_%u, and a probe needs sm_%u",
                         header->arch, out->block.arch);
    rewrite->version = max_u64(rewrite->version, out->block.version);
    out->local_bytes = program->local_bytes;
    for (const struct ir_insn *insn = program->insns; insn < program->insns + program->insn_count;
         insn++) {
        out->reads_clock |= insn->op == IR_TIMER && !insn->detail;
        if (!ptx_is_input(insn))
            continue;
        out->inputs |= 1u << insn->detail;
        if (insn->detail == IR_ARG_OFFSET || insn->detail == IR_ARG_SIZE)
            out->arguments |= UINT64_C(1) << insn->offset % MAX_KERNEL_ARGS;
    }
    return 0;
}

static void free_texts(struct probe_texts *texts)
{
    for (uint32_t i = 0; i < texts->count; i++)
        free(texts->items[i].block.text);
    free(texts->items);
    *texts = (struct probe_texts){0};
}

static int make_probe(struct ptx_rewrite *rewrite, unsigned index, struct error *reason)
{
    const struct splice_probe *probe = splicer_probe(rewrite->splicer, index);
    struct probe_texts *texts = &rewrite->texts[index];
    bool at_sites = probe_runs_at_sites(probe->kind);
    uint32_t count = at_sites ? probe->variants.count : 1;
    int status = 0;

    texts->items = calloc(count + 1, sizeof *texts->items);
    if (!texts->items)
        return error_no_memory(reason);
    texts->count = count;
    for (uint32_t i = 0; !status && i < count; i++) {
        status = make_text(rewrite, at_sites ? &probe->variants.programs[i] : &probe->program,
                           &texts->items[i], reason);
        add_needs(&texts->most, &texts->items[i]);
    }
    if (status)
        free_texts(texts);
    return status;
}

int ptx_make_texts(struct ptx_rewrite *rewrite, uint64_t probes, struct error *reason)
{
    int status = 0;

    for (; !status && probes; probes &= probes - 1) {
        if (!rewrite->texts[__builtin_ctzll(probes)].items)
            status = make_probe(rewrite, __builtin_ctzll(probes), reason);
    }
    return status;
}

void ptx_free_texts(struct ptx_rewrite *rewrite)
{
    for (size_t i = 0; i < SPLICE_MAX_PROBES; i++)
        free_texts(&rewrite->texts[i]);
}

struct probe_text ptx_needs(const struct ptx_rewrite *rewrite, uint64_t probes)
{
    struct probe_text sum = {0};

    for (; probes; probes &= probes - 1)
        add_needs(&sum, &rewrite->texts[__builtin_ctzll(probes)].most);
    return sum;
}
