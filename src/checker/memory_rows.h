/* The driver's functions for allocations and pointer queries: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

enum {
    MEMORY_HAS_FLAGS = CALL_OWN_VARIANT,
    MEMORY_HAS_POOL = CALL_OWN_VARIANT << 1,
    MEMORY_OF_HOST = CALL_OWN_VARIANT << 2,
    MEMORY_CLOSES = CALL_OWN_VARIANT << 3,
};

call_handler memory_allocate, memory_allocate_rows, memory_allocate_pinned, memory_register,
    memory_get_gpu_address, memory_allocate_in_stream, memory_map, memory_import;
call_handler memory_free, memory_unmap, memory_free_in_stream;

/* clang-format off */
#define MEMORY_STREAM_ROWS(X, sz, variant)                                                  \
    X(cuMemAllocAsync##sz, memory_allocate_in_stream, variant)                              \
    X(cuMemAllocFromPoolAsync##sz, memory_allocate_in_stream, (variant) | MEMORY_HAS_POOL)  \
    X(cuMemFreeAsync##sz, memory_free_in_stream, variant)

#define MEMORY_ROWS(X)                                                                      \
    X(cuMemAlloc_v2, memory_allocate, 0)                                                    \
    X(cuMemAllocPitch_v2, memory_allocate_rows, 0)                                          \
    X(cuMemAllocHost_v2, memory_allocate_pinned, 0)                                         \
    X(cuMemHostAlloc, memory_allocate_pinned, MEMORY_HAS_FLAGS)                             \
    X(cuMemHostRegister, memory_register, 0)                                                \
    X(cuMemHostRegister_v2, memory_register, 0)                                             \
    X(cuMemHostGetDevicePointer_v2, memory_get_gpu_address, 0)                              \
    X(cuMemMap, memory_map, 0)                                                              \
    X(cuIpcOpenMemHandle, memory_import, 0)                                                 \
    X(cuIpcOpenMemHandle_v2, memory_import, 0)                                              \
    X(cuMemPoolImportPointer, memory_import, MEMORY_HAS_POOL)                               \
    X(cuMemFree_v2, memory_free, 0)                                                         \
    X(cuMemFreeHost, memory_free, MEMORY_OF_HOST)                                           \
    X(cuMemHostUnregister, memory_free, MEMORY_OF_HOST)                                     \
    X(cuIpcCloseMemHandle, memory_free, MEMORY_CLOSES)                                      \
    X(cuMemUnmap, memory_unmap, 0)                                                          \
    MEMORY_STREAM_ROWS(X, , 0)                                                              \
    MEMORY_STREAM_ROWS(X, _ptsz, CALL_PER_THREAD)
/* clang-format on */
