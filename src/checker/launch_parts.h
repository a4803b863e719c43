/* A launch on its way to the driver. Only cuLaunchCooperativeKernelMultiDevice has several parts.
 */
#pragma once

#include "checker/launch_api.h"
#include "checker/launch_kernels.h"
#include "checker/streams.h"

struct launch_part {
    cu_function function; /* NULL for a whole graph */
    struct cu_whole_launch_config config;
    void *const *parameters, *const *extra;

    struct destination destination;
    struct launched_kernel *kernel; /* or NULL */
    struct race_step *step;         /* open, or NULL */
    struct flight *flight;
};

/* Makes the call, with a collector after each part. Their steps are closed once the footprints are
 * in, or if the call fails. Must not have the lock. */
cu_result launch_parts(const struct checked_call *call, struct launch_part *parts, size_t count);
