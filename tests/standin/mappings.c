/* Virtual memory, memory of other processes, and memory that no hook sees. A copy or a fill must
 * lie within one mapping. Without STANDIN_SHARING, an imported allocation is new memory. */
#include <sys/mman.h>
#include <unistd.h>

#include "standin/standin.h"

struct import {
    CUipcMemHandle handle;
    CUdeviceptr start;
    unsigned opens;
};

static VEC(struct import) imports;

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    ENTER();
    require(!alignment && !addr && !flags, "only plain reservations are modelled");
    void *start = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    *ptr = (uintptr_t)start;
    return start == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    ENTER();
    return munmap((void *)ptr, size) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* A handle is a file descriptor. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    ENTER();
    require(prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE && !flags,
            "only a GPU's memory is modelled");
    int file = memfd_create("standin", MFD_CLOEXEC);

    require(file >= 0 && !ftruncate(file, (off_t)size), "out of memory");
    *handle = file;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    ENTER();
    return close((int)handle) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    uint8_t *start = (uint8_t *)ptr;

    ENTER_CONTEXT(context);
    if (offset || flags || memory_at(ptr, 1) ||
        mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, (int)handle, 0) != start)
        return CUDA_ERROR_INVALID_VALUE;
    memory_adopt(context,
                 (struct allocation){start, size, MEMORY_DEVICE, start, .is_mapping = true});
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    CUdeviceptr end = ptr;
    struct allocation *mapping;

    ENTER_CONTEXT(context);
    while (end < ptr + size && (mapping = memory_at(end, 1)) && mapping->is_mapping &&
           (uintptr_t)mapping->data == end)
        end += mapping->size;
    if (!size || end != ptr + size)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(context_drain(context));
    for (CUdeviceptr next = ptr; next < end && (mapping = memory_at(next, 1));) {
        next += mapping->size;
        memory_delete(mapping->context, mapping->data);
    }
    require(mmap((void *)ptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
                MAP_FAILED,
            "out of memory");
    return CUDA_SUCCESS;
}

/* A handle holds an address and a size. */
CUresult cuIpcGetMemHandle(CUipcMemHandle *pHandle, CUdeviceptr dptr)
{
    ENTER();
    const struct allocation *allocation = memory_at(dptr, 1);

    if (!allocation || allocation->kind != MEMORY_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    if (getenv("STANDIN_SHARING"))
        return shared_handle_make(allocation, pHandle);
    uint64_t words[sizeof *pHandle / sizeof(uint64_t)] = {(uintptr_t)allocation->data};

    words[ARRAY_COUNT(words) - 1] = allocation->size;
    memcpy(pHandle, words, sizeof words);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned Flags)
{
    uint64_t size;

    ENTER_CONTEXT(context);
    memcpy(&size, handle.reserved + sizeof handle - sizeof size, sizeof size);
    if (Flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS || !size)
        return CUDA_ERROR_INVALID_VALUE;
    vec_for_each (import, &imports) {
        if (!memcmp(&import->handle, &handle, sizeof handle)) {
            import->opens++;
            *pdptr = import->start;
            return CUDA_SUCCESS;
        }
    }
    if (getenv("STANDIN_SHARING"))
        TRY(shared_handle_open(context, handle, pdptr));
    else
        *pdptr = (uintptr_t)memory_new(context, size, MEMORY_DEVICE);
    require(vec_push(&imports, (struct import){handle, *pdptr, 1}), "out of memory");
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr dptr)
{
    ENTER();
    vec_for_each (import, &imports) {
        if (import->start != dptr)
            continue;
        if (--import->opens)
            return CUDA_SUCCESS;
        *import = imports.items[--imports.count];
        return cuMemFree_v2(dptr);
    }
    return CUDA_ERROR_INVALID_VALUE;
}

void standin_adopt_unseen(void *start, unsigned long size)
{
    CUcontext context = NULL;

    driver_lock();
    require(!context_current(&context), "no context is current");
    memory_adopt(context,
                 (struct allocation){start, size, MEMORY_DEVICE, start, .is_mapping = true});
    driver_unlock();
}

void standin_free_unseen(void *start)
{
    require(!cuMemFree_v2((uintptr_t)start), "the free failed");
}
