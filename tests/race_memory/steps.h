/* What the checked programs share. The tests find lines by their comments. */
#pragma once

#include "agent/gpu.h"

enum { BYTES = 256 };

/* A macro, so that a report has the caller's line. */
#define FILL(start, size, stream) CHECK(cuMemsetD8Async((CUdeviceptr)(start), 1, size, stream))

static CUstream left, right; /* neither blocks */

static inline void open_streams(void)
{
    CHECK(cuStreamCreate(&left, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&right, CU_STREAM_NON_BLOCKING));
}

static inline CUdeviceptr device_new(void)
{
    CUdeviceptr start;

    CHECK(cuMemAlloc_v2(&start, BYTES));
    return start;
}

/* Takes a CUfunction or a CUkernel of kernels.cu. */
static inline void run(void *kernel, CUstream stream, CUdeviceptr cell, int value)
{
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&cell, &value}, NULL));
}

static inline bool is_given(char **arguments, const char *word)
{
    return *arguments && !strcmp(*arguments, word);
}

#define SCENARIO(name) static void name(char **arguments __attribute__((unused)))
#define LISTED(name) \
    {                \
#name, name  \
    }
