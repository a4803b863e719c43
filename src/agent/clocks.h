/* Each context's clock, if some probe asks for the time on the GPU. */
#pragma once

#include "agent/contexts.h"

bool clocks_are_wanted(void);

/* Calibrates, unless that is done. A failure is reported, and leaves probes the raw timer. Needs
 * the context current and agent.lock, which is released meanwhile. */
void clocks_open(struct context *context);

/* The rest need the snapshot lock. This gives UINT64_MAX for a context without a clock. */
uint64_t clocks_due_ns(const struct context *context);

/* Does what is due. Needs the context current. */
void clocks_tend(struct context *context);

/* As the last kernels have ended: makes the stated error cover them. */
void clocks_account(const struct context *context);
