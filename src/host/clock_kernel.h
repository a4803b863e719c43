/* Measures the GPU's timer against CLOCK_MONOTONIC, with one thread that answers the host through
 * pinned memory. All calls need the kernel's context current and stream captures relaxed. */
#pragma once

#include "driver/driver.h"
#include "host/clock_fit.h"

#define CLOCK_KERNEL "warpbee_clock"

struct clock_kernel {
    const struct driver *driver;
    cu_function function;
    cu_stream stream;
    struct clock_exchange *exchange;
    cu_address exchange_address;
    uint64_t *spare;        /* a struct map_clock's room in pinned memory, for the caller */
    uint64_t resolution_ns; /* the timer's smallest step so far; 0 if none was seen */
};

/* Loading may wait for running kernels. What it allocates goes with the context. */
int clock_kernel_load(const struct driver *driver, struct clock_kernel *out, struct error *error);

/* CUDA_NOT_READY if the GPU does not start the kernel within patience_ns, or has yet to start the
 * last one. A kernel that starts late ends at once. */
cu_result clock_kernel_measure(struct clock_kernel *kernel, uint64_t patience_ns,
                               struct clock_sample *out);
