/* The memory of gpu.h. */
#include <fcntl.h>
#include <string.h>

#include "base/util.h"
#include "buffer/block.h"
#include "buffer/nvidia.h"

struct gpu_pointer gpu_classify(const void *pointer)
{
    /* The driver's booleans are narrower than these, which therefore start as zeroes. */
    uint64_t id = 0, is_managed = 0, has_ipc = 0, pool = 0, context = 0;
    unsigned type = 0;
    int device = -1;
    unsigned names[] = {CUDA_POINTER_MEMORY_TYPE,  NVIDIA_POINTER_DEVICE,  NVIDIA_POINTER_ID,
                        NVIDIA_POINTER_IS_MANAGED, NVIDIA_POINTER_HAS_IPC, NVIDIA_POINTER_POOL,
                        NVIDIA_POINTER_CONTEXT};
    void *values[] = {&type, &device, &id, &is_managed, &has_ipc, &pool, &context};
    const struct gpu_pointer plain = {WBEE_MEMORY_HOST, .device = -1};

    if (!pointer || !nvidia_is_loaded() ||
        nvidia.get_attributes(ARRAY_COUNT(names), names, values, (uintptr_t)pointer))
        return plain;
    nvidia_seen_running();
    if (is_managed)
        return (struct gpu_pointer){WBEE_MEMORY_MANAGED, device < 0 ? 0 : device,
                                    .allocation_id = id};
    if (type == CUDA_MEMORY_DEVICE)
        return (struct gpu_pointer){WBEE_MEMORY_DEVICE, device, id, .is_piece = !has_ipc && !pool};
    /* Where the GPU can reach pageable memory, that may have a type, but no id or context. */
    if (type == CUDA_MEMORY_HOST && (id || context))
        return (struct gpu_pointer){WBEE_MEMORY_PINNED, -1, .allocation_id = id};
    return plain;
}

int gpu_find_allocation(const void *pointer, uint8_t **base, size_t *size, struct error *error)
{
    cu_address found = 0;
    cu_result result = nvidia.get_range(&found, size, (uintptr_t)pointer);

    /* That call may not know managed memory. For virtual memory, these give the reservation. */
    if (result)
        result = nvidia.get_attributes(2, (unsigned[]){NVIDIA_POINTER_BASE, NVIDIA_POINTER_SIZE},
                                       (void *[]){&found, size}, (uintptr_t)pointer);
    *base = (uint8_t *)found;
    return nvidia_check(result, "find the memory's allocation", error);
}

int gpu_allocate(size_t size, uint8_t **allocation, uint8_t **start, struct error *error)
{
    struct device_block block = {0};
    int status = block_allocate(&nvidia.driver, size, &block, error);

    *allocation = (uint8_t *)block.allocation;
    *start = (uint8_t *)block.address;
    return status;
}

void gpu_free(void *allocation)
{
    block_free(&nvidia.driver, (uintptr_t)allocation);
}

int gpu_allocate_staging(size_t size, void **out, struct error *error)
{
    return block_allocate_pinned(&nvidia.driver, size,
                                 NVIDIA_ALLOCATE_PORTABLE | NVIDIA_ALLOCATE_MAPPED, out,
                                 "allocate pinned memory", error);
}

void gpu_free_staging(void *staging)
{
    block_free_pinned(&nvidia.driver, staging);
}

int gpu_pin(void *start, size_t size, struct error *error)
{
    return block_pin(&nvidia.driver, start, size, NVIDIA_REGISTER_PORTABLE | CUDA_REGISTER_MAPPED,
                     "pin the memory", error);
}

void gpu_unpin(void *start)
{
    block_unpin(&nvidia.driver, start);
}

int gpu_export(void *base, uint8_t handle[GPU_HANDLE_BYTES], struct error *error)
{
    struct cu_ipc_handle made = {0};
    cu_result result = nvidia.ipc_get(&made, (uintptr_t)base);

    memcpy(handle, &made, sizeof made);
    if (result == CUDA_INVALID_VALUE)
        return error_set(error, ENOTSUP, "the driver does not share this memory");
    return nvidia_check(result, "export the GPU's memory", error);
}

int gpu_import(const uint8_t handle[GPU_HANDLE_BYTES], uint8_t **base, struct error *error)
{
    struct cu_ipc_handle given;
    cu_address address = 0;

    memcpy(&given, handle, sizeof given);
    cu_result result = nvidia.ipc_open(&address, given, NVIDIA_IPC_LAZY_PEERS);

    *base = (uint8_t *)address;
    return nvidia_check(result, "open the other process's GPU memory", error);
}

void gpu_close_import(void *base)
{
    nvidia.ipc_close((uintptr_t)base);
}

int gpu_export_dmabuf(void *start, size_t size, struct error *error)
{
    int is_supported = 0, file = -1;
    cu_device device;

    if (nvidia.driver.context_get_device(&device) ||
        nvidia.driver.device_get_attribute(&is_supported, NVIDIA_DEVICE_HAS_DMABUF, device) ||
        !is_supported)
        return error_set(error, ENOTSUP,
                         "this GPU and its driver export no dma-buf: that takes NVIDIA's open "
                         "kernel modules and a GPU with GPUDirect RDMA");
    cu_result result =
        nvidia.get_range_handle(&file, (uintptr_t)start, size, NVIDIA_RANGE_DMABUF, 0);
    if (result)
        return nvidia_check(result, "export the memory as a dma-buf", error);
    fcntl(file, F_SETFD, FD_CLOEXEC);
    return file;
}

/* Virtual memory lacks this attribute, and does without. */
void gpu_prepare_for_peers(void *pointer)
{
    nvidia.set_attribute(&(unsigned){1}, NVIDIA_POINTER_SYNC, (uintptr_t)pointer);
}
