/* The driver's functions for allocations and pointer queries: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

enum {
    MEMORY_HAS_FLAGS = CALL_OWN_VARIANT,
    MEMORY_HAS_POOL = CALL_OWN_VARIANT << 1,
    MEMORY_OF_HOST = CALL_OWN_VARIANT << 2,
    MEMORY_CLOSES = CALL_OWN_VARIANT << 3,
    MEMORY_NAMES_DEVICE = CALL_OWN_VARIANT << 4, /* where later versions take a location */
    MEMORY_PREFETCHES = CALL_OWN_VARIANT << 5,
    MEMORY_DISCARDS = CALL_OWN_VARIANT << 6,
    MEMORY_OF_MODULE = CALL_OWN_VARIANT << 7,
    MEMORY_IS_MANAGED = CALL_OWN_VARIANT << 8,
};

call_handler memory_allocate, memory_allocate_rows, memory_allocate_pinned, memory_register,
    memory_get_gpu_address, memory_allocate_in_stream, memory_map, memory_import;
call_handler memory_free, memory_unmap, memory_free_in_stream;
call_handler managed_allocate, managed_get_attribute, managed_get_attributes,
    managed_get_address_range, managed_get_host_flags, managed_advise, managed_get_range_attribute,
    managed_get_range_attributes, managed_prefetch, managed_attach, managed_batch;
call_handler variables_load, variables_unload, variables_get;

/* clang-format off */
#define MEMORY_STREAM_ROWS(X, sz, variant)                                                  \
    X(cuMemAllocAsync##sz, memory_allocate_in_stream, variant)                              \
    X(cuMemAllocFromPoolAsync##sz, memory_allocate_in_stream, (variant) | MEMORY_HAS_POOL)  \
    X(cuMemPrefetchAsync##sz, managed_prefetch, (variant) | MEMORY_NAMES_DEVICE)            \
    X(cuMemPrefetchAsync_v2##sz, managed_prefetch, variant)                                 \
    X(cuMemPrefetchBatchAsync##sz, managed_batch, (variant) | MEMORY_PREFETCHES)            \
    X(cuMemDiscardBatchAsync##sz, managed_batch, (variant) | MEMORY_DISCARDS)               \
    X(cuMemDiscardAndPrefetchBatchAsync##sz, managed_batch,                                 \
      (variant) | MEMORY_DISCARDS | MEMORY_PREFETCHES)                                      \
    X(cuStreamAttachMemAsync##sz, managed_attach, variant)                                  \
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
    X(cuMemAllocManaged, managed_allocate, 0)                                               \
    X(cuPointerGetAttribute, managed_get_attribute, 0)                                      \
    X(cuPointerGetAttributes, managed_get_attributes, 0)                                    \
    X(cuMemGetAddressRange_v2, managed_get_address_range, 0)                                \
    X(cuMemHostGetFlags, managed_get_host_flags, 0)                                         \
    X(cuMemAdvise, managed_advise, MEMORY_NAMES_DEVICE)                                     \
    X(cuMemAdvise_v2, managed_advise, 0)                                                    \
    X(cuMemRangeGetAttribute, managed_get_range_attribute, 0)                               \
    X(cuMemRangeGetAttributes, managed_get_range_attributes, 0)                             \
    X(cuModuleLoad, variables_load, 0)                                                      \
    X(cuModuleLoadData, variables_load, 0)                                                  \
    X(cuModuleLoadDataEx, variables_load, 0)                                                \
    X(cuModuleLoadFatBinary, variables_load, 0)                                             \
    X(cuLibraryLoadData, variables_load, 0)                                                 \
    X(cuLibraryLoadFromFile, variables_load, 0)                                             \
    X(cuModuleUnload, variables_unload, 0)                                                  \
    X(cuLibraryUnload, variables_unload, 0)                                                 \
    X(cuModuleGetGlobal_v2, variables_get, MEMORY_OF_MODULE)                                \
    X(cuLibraryGetGlobal, variables_get, 0)                                                 \
    X(cuLibraryGetManaged, variables_get, MEMORY_IS_MANAGED)                                \
    MEMORY_STREAM_ROWS(X, , 0)                                                              \
    MEMORY_STREAM_ROWS(X, _ptsz, CALL_PER_THREAD)
/* clang-format on */
