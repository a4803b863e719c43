/* What the files behind gpu.h share. The agent needs none of these functions, so they are not in
 * driver/api.h; tests/buffer holds them against cuda.h. */
#pragma once

#include "buffer/gpu.h"
#include "driver/driver.h"

struct cu_ipc_handle {
    uint8_t bytes[GPU_HANDLE_BYTES];
};

/* X(our name, cuda.h's name, value) */
#define NVIDIA_CONSTANTS(X)                                                        \
    X(NVIDIA_DEVICE_HAS_DMABUF, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED, 124)        \
    X(NVIDIA_POINTER_CONTEXT, CU_POINTER_ATTRIBUTE_CONTEXT, 1)                     \
    X(NVIDIA_POINTER_SYNC, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, 6)                    \
    X(NVIDIA_POINTER_ID, CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                        \
    X(NVIDIA_POINTER_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)               \
    X(NVIDIA_POINTER_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)               \
    X(NVIDIA_POINTER_HAS_IPC, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, 10) \
    X(NVIDIA_POINTER_BASE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)              \
    X(NVIDIA_POINTER_SIZE, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                    \
    X(NVIDIA_POINTER_POOL, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, 17)                \
    X(NVIDIA_ALLOCATE_PORTABLE, CU_MEMHOSTALLOC_PORTABLE, 1)                       \
    X(NVIDIA_ALLOCATE_MAPPED, CU_MEMHOSTALLOC_DEVICEMAP, 2)                        \
    X(NVIDIA_REGISTER_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE, 1)                    \
    X(NVIDIA_IPC_LAZY_PEERS, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, 1)                \
    X(NVIDIA_RANGE_DMABUF, CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD, 1)                 \
    X(NVIDIA_WAIT_AT_LEAST, CU_STREAM_WAIT_VALUE_GEQ, 0)

#define NVIDIA_CONSTANT(name, theirs, value) name = (value),
enum { NVIDIA_CONSTANTS(NVIDIA_CONSTANT) };
#undef NVIDIA_CONSTANT

/* X(field, exported symbol, parameters). Drivers for CUDA 12.4 have them all. */
#define NVIDIA_FUNCTIONS(X)                                                                    \
    X(get_attributes, cuPointerGetAttributes, (unsigned, unsigned *, void **, cu_address))     \
    X(set_attribute, cuPointerSetAttribute, (const void *, unsigned, cu_address))              \
    X(get_range, cuMemGetAddressRange_v2, (cu_address *, size_t *, cu_address))                \
    X(get_range_handle, cuMemGetHandleForAddressRange,                                         \
      (void *, cu_address, size_t, unsigned, unsigned long long))                              \
    X(ipc_close, cuIpcCloseMemHandle, (cu_address))                                            \
    X(stream_wait_word, cuStreamWaitValue32_v2, (cu_stream, cu_address, uint32_t, unsigned))   \
    X(stream_write_word, cuStreamWriteValue32_v2, (cu_stream, cu_address, uint32_t, unsigned)) \
    X(event_synchronize, cuEventSynchronize, (cu_event))

/* Those that take our own declaration of a structure. */
#define NVIDIA_HANDLE_FUNCTIONS(X)                                      \
    X(ipc_get, cuIpcGetMemHandle, (struct cu_ipc_handle *, cu_address)) \
    X(ipc_open, cuIpcOpenMemHandle_v2, (cu_address *, struct cu_ipc_handle, unsigned))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator. */
#define NVIDIA_FIELD(field, symbol, parameters) cu_result(*field) parameters;
extern struct nvidia {
    struct driver driver;
    NVIDIA_FUNCTIONS(NVIDIA_FIELD)
    NVIDIA_HANDLE_FUNCTIONS(NVIDIA_FIELD)
} nvidia;
#undef NVIDIA_FIELD

/* Whether the process has loaded the driver, and the table may be used. */
bool nvidia_is_loaded(void);

/* Notes that the driver runs, so that a child of fork stays away from it. */
void nvidia_seen_running(void);

/* driver_check, with -ENOTSUP for what the driver does not support. */
int nvidia_check(cu_result result, const char *action, struct error *error);
