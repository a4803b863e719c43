/* Keeps one context's struct map_clock true. Calls must not overlap, and need the context current
 * and stream captures relaxed. Nothing has to be freed: the driver's part goes with the context. */
#pragma once

#include "host/clock_kernel.h"

struct gpu_clock {
    struct clock_kernel kernel;
    struct clock_fit fit;
    struct clock_quality *quality;
    cu_stream copy_stream; /* the kernel may be held up in its own */
    cu_address address;
    uint64_t sample_due, steer_due;
};

/* Calibrates, and writes the struct map_clock at a device address that no probe has read yet.
 * Takes about 10 ms, and a few seconds at most on a GPU that has no room for one thread. */
int gpu_clock_open(const struct clock_kernel *kernel, cu_address address,
                   struct clock_quality *quality, struct gpu_clock *out, struct error *error);

/* When gpu_clock_tend has work, in CLOCK_MONOTONIC. Needs no context. */
uint64_t gpu_clock_due(const struct gpu_clock *clock);

/* Calibrates again, within a few milliseconds. If the GPU is busy, the stated error grows. */
void gpu_clock_tend(struct gpu_clock *clock);

/* Makes the stated error cover the time up to now. Needs no context. */
void gpu_clock_account(const struct gpu_clock *clock);
