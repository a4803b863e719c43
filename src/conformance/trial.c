#include "conformance/trial.h"

static int report_rejection(const struct trial *trial, struct error *error)
{
    for (uint32_t i = 0; i < trial->verdict.finding_count; i++) {
        const struct finding *finding = &trial->verdict.findings[i];
        const struct ebpf_line *line = ebpf_program_line(&trial->probe.program, finding->pc);

        if (finding->severity == FINDING_ERROR)
            return error_set(error, EACCES, "the verifier rejects %s %u: %s [%s]",
                             line ? "line" : "instruction", line ? line->line : finding->pc,
                             finding->text, finding->tag);
    }
    return error_set(error, EACCES, "the verifier rejects the program");
}

int trial_verify(struct trial *trial, struct error *error)
{
    const struct verify_options options = {.destructive = true};
    int status =
        verify_probe(trial->arena, &trial->probe, &trial->maps, &options, &trial->verdict, error);

    if (status)
        return status;
    if (!trial->verdict.accepted)
        return report_rejection(trial, error);
    status = verify_plan_maps(trial->arena, &trial->verdict, 1, &trial->maps, error);
    return status ? status : map_set_lay_out(&trial->maps, error);
}

uint8_t *trial_new_values(const struct trial *trial)
{
    uint8_t *values = arena_alloc(trial->arena, trial->maps.primary_bytes, 1);

    if (values)
        map_set_initialise(&trial->maps, values);
    return values;
}

struct exec_job trial_job(const struct trial *trial)
{
    return (struct exec_job){.probe = &trial->probe,
                             .maps = &trial->maps,
                             .launch = trial->launch,
                             .verified = &trial->verdict.program};
}

int trial_run_compiled(const struct trial *trial, const struct ir_options *options,
                       struct exec_runner runner, uint8_t *values, struct error *error)
{
    struct exec_job job = trial_job(trial);
    struct ir_program program;
    int status = ir_compile(&trial->verdict.program, &trial->maps, options, &program, error);

    if (status)
        return status;
    job.program = &program;
    status = runner.run(runner.context, &job, values, error);
    ir_program_free(&program);
    return status;
}
