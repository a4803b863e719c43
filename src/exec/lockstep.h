/* The reference interpreter for probes whose lanes depend on each other. */
#pragma once

#include "exec/thread.h"
#include "verify/verified.h"

/* Whether it calls a helper over the warp, or keeps state for it. */
bool lockstep_is_needed(const struct verified_program *program, const struct map_set *maps);

/* Runs the warp's lanes a step at a time, in the order of verify/verified.h. executed grows by
 * the instructions of each. */
int lockstep_run(const struct thread_runner *runner, const struct verified_program *program,
                 const struct warp *warp, uint64_t *executed, struct error *error);
