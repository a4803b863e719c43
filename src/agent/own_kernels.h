/* The kernels that the agent brings into a context: the canary, the clock's, the markers, and those
 * that write hash maps. Loading one waits for running kernels, and those may be waiting for the
 * very launch that needs it. So they are loaded before the context's first launch, probed or not.
 *
 * Both functions need agent.lock. */
#pragma once

#include "agent/contexts.h"
#include "agent/errands.h"
#include "host/clock_kernel.h"
#include "host/marker_kernel.h"
#include "maps/service.h"

struct own_kernels {
    struct context_name context;
    struct clock_kernel clock;
    struct error clock_obstacle; /* or "" */
    struct marker_kernels markers;
    struct error marker_obstacle;
    struct service service;
};

/* Loads what is missing into the current context. Releases the lock meanwhile. */
void own_kernels_load(const struct context_name *name, struct errand *errand);

/* NULL if the probes need none, or memory ran out. Good until the lock is released. */
const struct own_kernels *own_kernels_find(const struct context_name *name);
