#include "ir/compile.h"

#include <string.h>

#include "abi/helper.h"
#include "ir/blocks.h"

static int check_helpers(const struct verified_program *verified, struct error *error)
{
    for (uint32_t at = 0; at < verified->step_count; at++) {
        const struct verified_step *step = &verified->steps[at];

        if (step->reached && step->insn.kind == EBPF_CALL_HELPER &&
            !lower_knows_helper(step->helper))
            return error_set(error, ENOTSUP, "helper %u cannot run on a GPU", step->helper);
    }
    return 0;
}

static void show(const struct ir_program *program, const char *pass,
                 const struct ir_options *options)
{
    if (options->dump)
        ir_program_print(program, pass, options->dump);
}

/* Whether so many values are kept at once that their spills could outgrow a thread's stack. */
static bool is_crowded(const struct ir_program *program)
{
    enum { MOST_KEPT = 1024 };
    uint32_t *reads_left = calloc(program->value_count, sizeof *reads_left), kept = 0;
    bool *written = calloc(program->value_count, sizeof *written);
    const struct ir_insn *end = program->insns + program->insn_count;
    bool crowded = !reads_left || !written;

    for (const struct ir_insn *insn = program->insns; !crowded && insn < end; insn++)
        for (unsigned i = 0; i < IR_SOURCES; i++)
            if (insn->src[i].is_value)
                reads_left[insn->src[i].bits]++;
    for (const struct ir_insn *insn = program->insns; !crowded && insn < end; insn++) {
        for (unsigned i = 0; i < IR_SOURCES; i++)
            if (insn->src[i].is_value && !--reads_left[insn->src[i].bits])
                kept -= written[insn->src[i].bits];
        for (unsigned i = 0; i < 2 && insn->dst[i]; i++) {
            kept += reads_left[insn->dst[i]] && !written[insn->dst[i]];
            written[insn->dst[i]] = true;
        }
        crowded = kept > MOST_KEPT;
    }
    free(reads_left);
    free(written);
    return crowded;
}

static bool finish(struct lowering *lowering, const block_list *blocks,
                   const struct ir_options *options, struct ir_program *out)
{
    if (!blocks_linearise(blocks, lowering, out))
        return false;
    show(out, "lowering", options);
    if (!ir_prune(out))
        return false;
    show(out, "pruning", options);
    return !lowering->site || ir_tidy(out);
}

static bool start_over(const struct verified_program *verified, struct lowering *lowering,
                       block_list *blocks)
{
    blocks_free(blocks);
    free(lowering->variables);
    *lowering = (struct lowering){lowering->builder, lowering->maps, .site = lowering->site};
    lower_plan_variables(lowering, verified);
    lowering->variables = calloc(lowering->variable_count, sizeof *lowering->variables);
    return lowering->variables && blocks_find(verified, lowering->builder.literal, blocks);
}

static bool run_passes(struct verified_program *verified, struct lowering *lowering,
                       block_list *blocks, const struct ir_options *options, struct ir_program *out)
{
    enum { MAX_DECIDING_ROUNDS = 8 };
    unsigned rounds = lowering->site ? MAX_DECIDING_ROUNDS : 0;
    bool joined;

    /* With a path gone, what met it may be constant too. */
    do {
        if (!start_over(verified, lowering, blocks))
            return false;
        joined = !options->literal && blocks_lower_joined(blocks, verified, lowering);
    } while (joined && rounds-- && blocks_decide(blocks, &lowering->builder, verified));
    if (joined && finish(lowering, blocks, options, out) && !is_crowded(out))
        return true;
    ir_program_free(out);
    return blocks_lower_apart(blocks, verified, lowering) && finish(lowering, blocks, options, out);
}

int ir_compile_at(struct lowered_site *site, const struct verified_program *verified,
                  const struct map_set *maps, const struct ir_options *options,
                  struct ir_program *out, struct error *error)
{
    struct lowering lowering = {.builder.literal = options->literal, .maps = maps, .site = site};
    struct verified_program own = *verified;
    block_list blocks = {0};
    int result = check_helpers(verified, error);

    *out = (struct ir_program){0};
    own.steps = calloc(own.step_count, sizeof *own.steps);
    if (!own.steps)
        return error_no_memory(error);
    memcpy(own.steps, verified->steps, own.step_count * sizeof *own.steps);
    if (!result && !run_passes(&own, &lowering, &blocks, options, out)) {
        ir_program_free(out);
        result =
            lowering.builder.appended > IR_MAX_INSNS
                ? error_set(error, E2BIG, "it compiles to more than %d operations", IR_MAX_INSNS)
                : error_no_memory(error);
    }
    blocks_free(&blocks);
    free(lowering.variables);
    free(own.steps);
    ir_builder_free(&lowering.builder);
    return result;
}

int ir_compile(const struct verified_program *verified, const struct map_set *maps,
               const struct ir_options *options, struct ir_program *out, struct error *error)
{
    return ir_compile_at(NULL, verified, maps, options, out, error);
}
