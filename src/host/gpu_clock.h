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

/* Calibrates, which takes about 10 ms, and up to 2 s on a GPU that has no room for one thread. */
int gpu_clock_open(const struct driver *driver, struct gpu_clock *out, struct error *error);

/* Writes the struct map_clock at a device address, which no probe may have read yet. */
int gpu_clock_attach(struct gpu_clock *clock, cu_address address, struct clock_quality *quality,
                     struct error *error);

/* When gpu_clock_tend has work, in CLOCK_MONOTONIC. Needs no context. */
uint64_t gpu_clock_due(const struct gpu_clock *clock);

/* Calibrates again, within a few milliseconds. If the GPU is busy, the stated error grows. */
void gpu_clock_tend(struct gpu_clock *clock);

/* Makes the stated error cover the time up to now. Needs no context. */
void gpu_clock_account(const struct gpu_clock *clock);
