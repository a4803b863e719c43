/* The CUDA calls that host probes run at, and what they see of them. */
#pragma once

#include <stdint.h>

#include "abi/probe.h"
#include "base/error.h"

/* What r1 points to in a host/... probe. Read-only; what a call lacks is 0. */
struct host_context {
    uint64_t kernel_id; /* of a launch */
    uint64_t stream;
    uint64_t bytes;   /* copied or allocated; of a launch, its dynamic shared memory */
    uint64_t address; /* a copy's destination; what was allocated or is freed */
    uint64_t source;  /* of a copy */
    uint32_t grid[3], block[3];
    uint32_t kind;        /* which copy, allocation or wait: the numbers are in warpbee/probe.h */
    uint32_t captured;    /* 1 if the call goes into a graph, and does not run now */
    uint64_t duration_ns; /* of an allocation or a wait, which probes see once it is over */
    uint64_t launch_id;   /* of a launch that runs now */
};

enum host_family { FAMILY_LAUNCH, FAMILY_MEMCPY, FAMILY_ALLOC, FAMILY_SYNC, HOST_FAMILIES };

enum host_launch_kind { LAUNCH_KERNEL, LAUNCH_COOPERATIVE, LAUNCH_GRAPH };

/* From 0 to 3 as cudaMemcpyKind, so bit 1 is a source on a device and bit 0 a destination. */
enum host_copy_kind {
    COPY_HOST_TO_HOST,
    COPY_HOST_TO_DEVICE,
    COPY_DEVICE_TO_HOST,
    COPY_DEVICE_TO_DEVICE,
};

enum host_alloc_kind { ALLOC_DEVICE, ALLOC_MANAGED, ALLOC_PINNED, ALLOC_FREE };
enum host_sync_kind { SYNC_CONTEXT, SYNC_STREAM, SYNC_EVENT };

/* X(name without _v2, _ptsz or _ptds, family) */
#define HOST_DRIVER_CALLS(X)                               \
    X(cuLaunchKernel, FAMILY_LAUNCH)                       \
    X(cuLaunchKernelEx, FAMILY_LAUNCH)                     \
    X(cuLaunchCooperativeKernel, FAMILY_LAUNCH)            \
    X(cuLaunchCooperativeKernelMultiDevice, FAMILY_LAUNCH) \
    X(cuLaunch, FAMILY_LAUNCH)                             \
    X(cuLaunchGrid, FAMILY_LAUNCH)                         \
    X(cuLaunchGridAsync, FAMILY_LAUNCH)                    \
    X(cuGraphLaunch, FAMILY_LAUNCH)                        \
    X(cuMemcpy, FAMILY_MEMCPY)                             \
    X(cuMemcpyAsync, FAMILY_MEMCPY)                        \
    X(cuMemcpyHtoD, FAMILY_MEMCPY)                         \
    X(cuMemcpyHtoDAsync, FAMILY_MEMCPY)                    \
    X(cuMemcpyDtoH, FAMILY_MEMCPY)                         \
    X(cuMemcpyDtoHAsync, FAMILY_MEMCPY)                    \
    X(cuMemcpyDtoD, FAMILY_MEMCPY)                         \
    X(cuMemcpyDtoDAsync, FAMILY_MEMCPY)                    \
    X(cuMemcpyPeer, FAMILY_MEMCPY)                         \
    X(cuMemcpyPeerAsync, FAMILY_MEMCPY)                    \
    X(cuMemcpy2D, FAMILY_MEMCPY)                           \
    X(cuMemcpy2DUnaligned, FAMILY_MEMCPY)                  \
    X(cuMemcpy2DAsync, FAMILY_MEMCPY)                      \
    X(cuMemcpy3D, FAMILY_MEMCPY)                           \
    X(cuMemcpy3DAsync, FAMILY_MEMCPY)                      \
    X(cuMemcpy3DPeer, FAMILY_MEMCPY)                       \
    X(cuMemcpy3DPeerAsync, FAMILY_MEMCPY)                  \
    X(cuMemcpyBatchAsync, FAMILY_MEMCPY)                   \
    X(cuMemAlloc, FAMILY_ALLOC)                            \
    X(cuMemAllocPitch, FAMILY_ALLOC)                       \
    X(cuMemAllocManaged, FAMILY_ALLOC)                     \
    X(cuMemAllocHost, FAMILY_ALLOC)                        \
    X(cuMemHostAlloc, FAMILY_ALLOC)                        \
    X(cuMemAllocAsync, FAMILY_ALLOC)                       \
    X(cuMemAllocFromPoolAsync, FAMILY_ALLOC)               \
    X(cuMemMap, FAMILY_ALLOC)                              \
    X(cuMemFree, FAMILY_ALLOC)                             \
    X(cuMemFreeHost, FAMILY_ALLOC)                         \
    X(cuMemFreeAsync, FAMILY_ALLOC)                        \
    X(cuMemUnmap, FAMILY_ALLOC)                            \
    X(cuCtxSynchronize, FAMILY_SYNC)                       \
    X(cuStreamSynchronize, FAMILY_SYNC)                    \
    X(cuEventSynchronize, FAMILY_SYNC)

#define HOST_CALL_NAME(name, family) CALL_##name,
enum driver_call { HOST_DRIVER_CALLS(HOST_CALL_NAME) DRIVER_CALLS };
#undef HOST_CALL_NAME

/* Whose arguments a uprobe finds in its registers. */
enum host_signature {
    SIGNATURE_DRIVER, /* the driver call's own, which many runtime functions share */
    SIGNATURE_LAUNCH, /* cudaLaunchKernel's */
    SIGNATURE_COPY,   /* cudaMemcpyAsync's */
};

/* A place that a probe can name. */
struct host_call {
    uint64_t driver_calls; /* where it is served: a bit for each enum driver_call */
    enum host_signature signature;
};

/* Linux's struct pt_regs on x86-64. */
enum { UPROBE_CONTEXT_BYTES = 21 * 8 };

/* The value for probe.host_call. For PROBE_HOST, name is "launch", "memcpy", "alloc" or "sync";
 * else it is a function's symbol, mangled or not. The error says what can be probed instead. */
int host_call_find(enum probe_kind kind, const char *name, uint32_t *out, struct error *error);

/* False for a number that host_call_find never gives. */
bool host_call_describe(uint32_t number, struct host_call *out);
