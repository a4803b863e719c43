#include <inttypes.h>
#include <stdlib.h>

#include "exec/cpu.h"
#include "exec/grid.h"
#include "exec/memory.h"
#include "ir/interpret.h"

int cpu_run_ir(const struct exec_job *job, uint8_t *values, struct error *error)
{
    uint64_t count = grid_warp_count(&job->launch);
    int status = 0;

    if (job->program->insn_count > CPU_MAX_LAUNCH_STEPS / count)
        return error_set(error, E2BIG,
                         "%u operations in each of %" PRIu64
                         " warps are over the CPU's limit of %d",
                         job->program->insn_count, count, CPU_MAX_LAUNCH_STEPS);
    uint8_t *memory = map_image_new(job, values, 0);
    if (!memory)
        return error_no_memory(error);
    for (uint64_t number = 0; !status && number < count; number++) {
        struct warp warp = grid_warp(&job->launch, number);

        status = ir_interpret(job->program, &warp, job->maps, memory, error);
    }
    if (!status)
        status = map_image_finish(job, memory, values, error);
    free(memory);
    return status;
}
