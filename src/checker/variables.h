/* __device__ and __managed__ variables, as allocations with names. */
#pragma once

#include "agent/layer.h"

/* The agent's events: see agent/layer.h. None of these has the checker's lock. */
void *variables_review_cubin(struct bytes cubin, bool is_only_code);
void variables_note_load(void *reviewed, const struct loaded_module *loaded);
void variables_note_kernel(const struct context *context, const struct kernel_origin *origin);
void variables_forget_context(cu_context context);
