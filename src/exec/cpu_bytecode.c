#include <inttypes.h>
#include <stdlib.h>

#include "exec/cpu.h"
#include "exec/events.h"
#include "exec/grid.h"
#include "exec/lockstep.h"

static void name_thread(const struct warp *warp, unsigned lane, struct error *error)
{
    if (error)
        error_format(error, "%s (block %u,%u,%u, thread %u,%u,%u)", error->text, warp->block[0],
                     warp->block[1], warp->block[2], warp_thread_index(warp, lane, 0),
                     warp_thread_index(warp, lane, 1), warp_thread_index(warp, lane, 2));
}

static int run_warp(const struct thread_runner *runner, const struct warp *warp, uint64_t *executed,
                    struct error *error)
{
    for (unsigned lane = 0; lane < WARP_LANES && warp->lanes >> lane & 1; lane++) {
        struct ebpf_state state;
        int status = thread_run(runner, warp, lane, &state, error);

        if (status) {
            name_thread(warp, lane, error);
            return status;
        }
        *executed += state.executed;
    }
    return 0;
}

static int run_warps(const struct thread_runner *runner, const struct exec_job *job,
                     struct error *error)
{
    const struct launch *launch = &job->launch;
    bool in_step = job->verified && lockstep_is_needed(job->verified, job->maps);
    uint64_t count = grid_warp_count(launch), executed = 0;

    for (uint64_t number = 0; number < count; number++) {
        struct warp warp = grid_warp(launch, number);
        int status = in_step ? lockstep_run(runner, job->verified, &warp, &executed, error)
                             : run_warp(runner, &warp, &executed, error);

        if (status)
            return status;
        if (executed > CPU_MAX_LAUNCH_STEPS)
            return error_set(error, E2BIG,
                             "the interpreter's limit of %d instructions a launch ran out after "
                             "%" PRIu64 " of %" PRIu64 " warps",
                             CPU_MAX_LAUNCH_STEPS, number + 1, count);
    }
    return 0;
}

int cpu_run_bytecode(const struct exec_job *job, struct thread_observer observer, uint8_t *values,
                     struct error *error)
{
    struct thread_runner runner = {.maps = job->maps,
                                   .values = values,
                                   .rings = calloc((size_t)job->maps->ring_bytes + 1, 1),
                                   .step_limit = CPU_MAX_THREAD_STEPS,
                                   .observer = observer,
                                   .probe = job->probe};
    struct arena arena = {0};
    int status = runner.rings ? ebpf_code_decode(&arena, &job->probe->program, &runner.code, error)
                              : error_no_memory(error);

    if (!status)
        status = run_warps(&runner, job, error);
    if (!status)
        status = events_deliver(job, &(struct ring_source){.memory = runner.rings}, error);
    free(runner.rings);
    arena_free(&arena);
    return status;
}
