#include "exec/exec.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "exec/cpu.h"
#include "exec/gpu.h"
#include "exec/grid.h"

struct executor {
    enum exec_backend backend;
    struct gpu *gpu;
};

int executor_new(enum exec_backend backend, struct executor **out, struct error *error)
{
    struct executor *executor = calloc(1, sizeof *executor);

    if (!executor)
        return error_no_memory(error);
    executor->backend = backend;
    int status = backend >= EXEC_SASS ? gpu_open(backend == EXEC_SASS ? BACKEND_SASS : BACKEND_PTX,
                                                 &executor->gpu, error)
                                      : 0;
    if (status)
        free(executor);
    else
        *out = executor;
    return status;
}

void executor_free(struct executor *executor)
{
    if (executor)
        gpu_close(executor->gpu);
    free(executor);
}

int executor_run(struct executor *executor, const struct exec_job *job, uint8_t *values,
                 struct error *error)
{
    int status = grid_check(&job->launch, error);

    if (status)
        return status;
    if (executor->backend != EXEC_INTERP && !job->program)
        return error_set(error, EINVAL, "this back end needs a compiled probe");
    if (executor->gpu)
        return gpu_run(executor->gpu, job, values, error);
    if (grid_warp_count(&job->launch) > CPU_MAX_WARPS)
        return error_set(error, E2BIG,
                         "the launch is too large for the CPU: the limit is %d warps (%d threads)",
                         CPU_MAX_WARPS, CPU_MAX_WARPS * WARP_LANES);
    if (executor->backend == EXEC_IR)
        return cpu_run_ir(job, values, error);
    return cpu_run_bytecode(job, (struct thread_observer){0}, values, error);
}

static int run_on_executor(void *executor, const struct exec_job *job, uint8_t *values,
                           struct error *error)
{
    return executor_run(executor, job, values, error);
}

struct exec_runner executor_runner(struct executor *executor)
{
    return (struct exec_runner){run_on_executor, executor};
}

int exec_backend_parse(const char *name, enum exec_backend *out, struct error *error)
{
    static const char *const names[] = {
        [EXEC_INTERP] = "interp", [EXEC_IR] = "ir", [EXEC_SASS] = "sass", [EXEC_PTX] = "ptx"};

    for (unsigned i = 0; i < ARRAY_COUNT(names); i++) {
        if (!strcmp(name, names[i])) {
            *out = i;
            return 0;
        }
    }
    return error_set(error, EINVAL, "unknown back end '%.40s': choose interp, ir, sass or ptx",
                     name);
}
