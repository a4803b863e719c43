/* Work that stays in flight until the program waits for it. */
#pragma once

#include "agent/gpu.h"

enum { PAGE = 4096, DEVICE_BYTES = 1 << 16 };

static CUcontext context;
static CUstream stream;
static CUdeviceptr device; /* each byte is an x */

static inline void open_gpu(void)
{
    context = gpu_open(0);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc_v2(&device, DEVICE_BYTES));
    CHECK(cuMemsetD8_v2(device, 'x', DEVICE_BYTES));
    CHECK(cuCtxSynchronize());
}

static inline char *pinned(size_t size)
{
    void *memory;

    CHECK(cuMemHostAlloc(&memory, size, 0));
    return memset(memory, 0, size);
}

#define DOWNLOAD(to, size) CHECK(cuMemcpyDtoHAsync_v2(to, device, size, stream))
#define UPLOAD(from, size) CHECK(cuMemcpyHtoDAsync_v2(device, from, size, stream))
#define WAIT() CHECK(cuStreamSynchronize(stream))

/* clang-format off */
#define SCENARIO(name) {#name, name}
/* clang-format on */
