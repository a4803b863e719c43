/* What each launch read and wrote: from the probe's table on the GPU to the engine. */
#pragma once

#include "agent/layer.h"
#include "checker/streams.h"

void footprints_start(void);

/* The agent's events: see agent/layer.h. */
void footprints_load_kernels(const struct context_name *name);
void footprints_note_kernel(const struct context *context, const struct kernel_origin *origin,
                            const uint8_t *slots);
uint32_t footprints_tag_kernel(void *handle, cu_context context);
uint32_t footprints_name_launch(cu_stream stream);

/* None of these has the lock. */

/* Reports the footprints that have arrived, and closes their steps. False if there were none. */
bool footprints_pump(void);
/* The same for all of a context's. Launches that have not finished are reported as unchecked. */
void footprints_finish(cu_context context);
/* The context has ended. */
void footprints_forget_context(cu_context context);

/* A kernel's id in the trace's list, after binding it in that stream's context; 0 if unknown. */
uint32_t footprints_kernel_id(cu_function function, cu_stream stream);

/* Makes a launch for a step that is open, or NULL, as a graph's node has. The call is one of
 * cuLaunchKernelEx. The step is closed once its footprint is in, or if the launch fails. */
cu_result footprints_launch(const struct checked_call *call, const struct destination *destination,
                            struct race_step *step);

/* The same for a cuGraphLaunch. The step gets what all its kernels touched, with kernel id 0. */
cu_result footprints_launch_graph(const struct checked_call *call,
                                  const struct destination *destination, struct race_step *step);

/* Who touched the address at a site, as far as that is known. Needs the lock. */
struct gpu_thread {
    bool has_block, has_thread;
    uint32_t block[3], thread[3];
};

struct gpu_thread footprints_find_thread(uint64_t site, uint64_t note, uint64_t address);
