#include "splice/splicer.h"

#include <string.h>

#include "base/util.h"
#include "ir/identity.h"
#include "splice/names.h"

/* Few enough to bound the time spent compiling. */
static const unsigned budgets[] = {SASS_MIN_REGISTER_BUDGET, 32, 40, 48, 64, 96, 128, 168,
                                   SASS_MAX_REGISTER_BUDGET};

struct compiled_probe {
    struct sass_probe code[ARRAY_COUNT(budgets)];
    size_t budget_count;             /* compiled so far, from the smallest up */
    struct sass_templates *variants; /* instead, for a probe at sites */
};

struct splicer {
    const struct splice_probe *probes;
    size_t count;
    uint64_t float_probes;
    char *only;
    struct bisection bisection;
    bool joins_reads;
    struct sass_probe chooser; /* or empty */
    struct compiled_probe compiled[];
};

static int compile_next_budget(struct splicer *splicer, size_t probe, struct error *error)
{
    struct compiled_probe *compiled = &splicer->compiled[probe];
    struct sass_options options = {.register_budget = budgets[compiled->budget_count]};
    int status = sass_compile(&splicer->probes[probe].program, &options,
                              &compiled->code[compiled->budget_count], error);

    compiled->budget_count += !status;
    return status;
}

static bool tells_floats_apart(const struct ir_variants *variants)
{
    for (unsigned number = 0; variants->count && number < SITE_SHAPES; number++) {
        struct site_shape shape;

        if (!site_shape_of_number(number, &shape) || !shape.float_format)
            continue;

        const struct ir_program *program = ir_variant_for(variants, shape);

        shape.float_format = SITE_NO_FLOAT;
        if (program != ir_variant_for(variants, shape))
            return true;
    }
    return false;
}

static int list_variants(struct splicer *splicer, size_t probe, struct error *error)
{
    const struct ir_variants *variants = &splicer->probes[probe].variants;
    struct sass_templates *templates = calloc(variants->count + 1, sizeof *templates);

    splicer->compiled[probe].variants = templates;
    splicer->float_probes |= (uint64_t)tells_floats_apart(variants) << probe;
    for (uint32_t i = 0; templates && i < variants->count; i++)
        templates[i].program = &variants->programs[i];
    return templates ? 0 : error_no_memory(error);
}

int splicer_new(const struct splice_probe *probes, size_t count, const char *only,
                struct splicer **out, struct error *error)
{
    *out = NULL;
    if (count > SPLICE_MAX_PROBES)
        return error_set(error, E2BIG, "%zu probes are too many; the limit is %d", count,
                         SPLICE_MAX_PROBES);

    struct splicer *splicer = calloc(1, sizeof *splicer + count * sizeof *splicer->compiled);

    if (!splicer)
        return error_no_memory(error);
    splicer->probes = probes;
    splicer->count = count;
    splicer->only = strdup(only ? only : "*");

    int status =
        splicer->only ? bisection_read(&splicer->bisection, error) : error_no_memory(error);

    for (size_t i = 0; !status && i < count; i++) {
        if (probe_runs_at_sites(probes[i].kind))
            status = list_variants(splicer, i, error);
        else if (probes[i].kind != PROBE_DIRECT)
            status = compile_next_budget(splicer, i, error);
    }
    if (status)
        splicer_free(splicer);
    else
        *out = splicer;
    return status;
}

void splicer_free(struct splicer *splicer)
{
    if (!splicer)
        return;
    for (size_t i = 0; i < splicer->count; i++) {
        struct compiled_probe *compiled = &splicer->compiled[i];

        for (size_t budget = 0; budget < compiled->budget_count; budget++)
            sass_probe_free(&compiled->code[budget]);
        for (struct sass_templates *variant = compiled->variants; variant && variant->program;
             variant++)
            sass_templates_free(variant);
        free(compiled->variants);
    }
    sass_probe_free(&splicer->chooser);
    free(splicer->only);
    free(splicer);
}

uint64_t splicer_match(const struct splicer *splicer, const char *kernel_name)
{
    struct kernel_name name = {.mangled = kernel_name};
    bool allowed = kernel_name_matches(&name, splicer->only);
    uint64_t matched = 0;

    for (size_t i = 0; allowed && i < splicer->count; i++) {
        const struct splice_probe *probe = &splicer->probes[i];

        if (probe->kind != PROBE_DIRECT && kernel_name_matches(&name, probe->patterns))
            matched |= UINT64_C(1) << i;
    }
    kernel_name_free(&name);
    return matched;
}

const struct splice_probe *splicer_probe(const struct splicer *splicer, size_t index)
{
    return &splicer->probes[index];
}

uint64_t splicer_probes_of_kind(const struct splicer *splicer, enum probe_kind kind)
{
    uint64_t probes = 0;

    for (size_t i = 0; i < splicer->count; i++)
        probes |= (uint64_t)(splicer->probes[i].kind == kind) << i;
    return probes;
}

struct sass_templates *splicer_templates(struct splicer *splicer, size_t probe,
                                         struct site_shape shape)
{
    const struct ir_variants *variants = &splicer->probes[probe].variants;
    const struct ir_program *program = ir_variant_for(variants, shape);

    return program ? &splicer->compiled[probe].variants[program - variants->programs] : NULL;
}

uint64_t splicer_float_probes(const struct splicer *splicer)
{
    return splicer->float_probes;
}

const struct bisection *splicer_bisection(const struct splicer *splicer)
{
    return &splicer->bisection;
}

static int choose_code(struct splicer *splicer, size_t probe, unsigned register_budget,
                       const struct sass_probe **out, struct error *error)
{
    struct compiled_probe *compiled = &splicer->compiled[probe];
    size_t chosen = 0;

    while (compiled->code[chosen].spills && chosen + 1 < ARRAY_COUNT(budgets) &&
           budgets[chosen + 1] <= register_budget) {
        chosen++;

        int status =
            chosen == compiled->budget_count ? compile_next_budget(splicer, probe, error) : 0;

        if (status)
            return status;
    }
    *out = &compiled->code[chosen];
    return 0;
}

int splicer_site_code(struct splicer *splicer, uint64_t probes, unsigned register_budget,
                      struct site_code *out, struct error *error)
{
    *out = (struct site_code){0};
    for (; probes; probes &= probes - 1) {
        const struct sass_probe *code;
        int status = choose_code(splicer, __builtin_ctzll(probes), register_budget, &code, error);

        if (status)
            return status;
        if (code->registers > register_budget)
            return error_set(error, ENOTSUP, "a probe needs %u registers and it may use only %u",
                             code->registers, register_budget);
        out->probes[out->count++] = code;
        out->registers = max_u64(out->registers, code->registers);
        out->local_bytes = max_u64(out->local_bytes, code->local_bytes);
        out->reads_kernel |= code->reads_kernel;
    }
    return 0;
}

void splicer_join_reads(struct splicer *splicer)
{
    splicer->joins_reads = true;
}

bool splicer_joins_reads(const struct splicer *splicer)
{
    return splicer->joins_reads;
}

int splicer_allow_twins(struct splicer *splicer, const struct map_set *gated, struct error *error)
{
    struct sass_options options = {.register_budget = SASS_MIN_REGISTER_BUDGET};
    struct ir_program program;

    if (splicer->bisection.is_single)
        return 0;

    int status = ir_make_chooser(gated, splicer->bisection.splits, &program, error);

    if (!status)
        status = sass_compile(&program, &options, &splicer->chooser, error);
    ir_program_free(&program);
    return status;
}

const struct sass_probe *splicer_chooser(const struct splicer *splicer)
{
    return splicer->chooser.text.count ? &splicer->chooser : NULL;
}
