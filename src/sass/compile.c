#include "sass/compile.h"

#include "sass/encode.h"
#include "sass/passes.h"

static bool assemble(const struct sass_code *code, struct sass_probe *probe)
{
    int32_t *label_at = calloc(code->label_count + 1, sizeof *label_at);
    int32_t at = 0;
    bool fits = label_at;

    for (size_t i = 0; fits && i < code->insns.count; i++) {
        if (code->insns.items[i].op == SASS_LABEL)
            label_at[code->insns.items[i].offset] = at;
        else
            at++;
    }
    for (size_t i = 0; fits && i < code->insns.count; i++) {
        struct sass_insn insn = code->insns.items[i];

        at = (int32_t)probe->text.count;
        if (insn.op == SASS_LABEL)
            continue;
        if (insn.op == SASS_BRA)
            insn.offset = label_at[insn.offset] - at;
        if (insn.patch)
            fits = vec_push(&probe->patches, (struct sass_patch){at, insn.patch, insn.patch_arg});
        fits = fits && vec_push(&probe->text, sass_encode(&insn));
        probe->reads_kernel |= insn.patch > PATCH_MAPS_SLOT;
    }
    free(label_at);
    return fits;
}

static void show(const struct sass_code *code, const char *pass, const struct sass_options *options)
{
    if (options->dump)
        sass_code_print(code, pass, options->dump);
}

int sass_complete(struct sass_code *code, const struct sass_options *options,
                  struct sass_probe *out, struct error *error)
{
    uint32_t stack_bytes = code->local_bytes;

    show(code, "selection", options);
    out->registers = sass_allocate(code, options->register_budget - SASS_UNUSABLE_REGISTERS) +
                     SASS_UNUSABLE_REGISTERS;
    out->local_bytes = code->local_bytes;
    out->spills = code->local_bytes > stack_bytes;
    show(code, "register allocation", options);

    bool too_deep = code->local_bytes > SASS_MAX_LOCAL_BYTES;
    if (!too_deep && !code->out_of_memory) {
        sass_reorder(code);
        sass_assign_control(code);
        show(code, "scheduling", options);
    }
    if (!too_deep && !code->out_of_memory && assemble(code, out))
        return 0;
    sass_probe_free(out);
    if (too_deep)
        return error_set(error, E2BIG,
                         "a probe needs more than %d bytes of local memory in each thread",
                         SASS_MAX_LOCAL_BYTES);
    return error_no_memory(error);
}

int sass_compile(const struct ir_program *program, const struct sass_options *options,
                 struct sass_probe *out, struct error *error)
{
    unsigned budget = options->register_budget;
    struct sass_code code = {0};

    *out = (struct sass_probe){0};
    if (budget < SASS_MIN_REGISTER_BUDGET || budget > SASS_MAX_REGISTER_BUDGET)
        return error_set(error, EINVAL, "a probe needs a budget of %d to %d registers, not %u",
                         SASS_MIN_REGISTER_BUDGET, SASS_MAX_REGISTER_BUDGET, budget);
    sass_select(program, NULL, &code);

    int status = sass_complete(&code, options, out, error);

    sass_code_free(&code);
    return status;
}

void sass_probe_free(struct sass_probe *probe)
{
    vec_free(&probe->text);
    vec_free(&probe->patches);
}
