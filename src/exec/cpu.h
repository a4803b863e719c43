/* The back ends that run a launch on the CPU. values is as for executor_run. */
#pragma once

#include "exec/exec.h"
#include "exec/thread.h"

enum {
    CPU_MAX_WARPS = 1 << 19,
    CPU_MAX_THREAD_STEPS = 1 << 26,
    CPU_MAX_LAUNCH_STEPS = 1 << 30, /* for the intermediate form: its length times the warps */
};

/* Threads run one after another, warp by warp; in step where they depend on each other. */
int cpu_run_bytecode(const struct exec_job *job, struct thread_observer observer, uint8_t *values,
                     struct error *error);

int cpu_run_ir(const struct exec_job *job, uint8_t *values, struct error *error);
