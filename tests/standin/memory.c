/* Device, pinned and registered memory. A GPU's address for any of it is the host's. */
#include <unistd.h>

#include "standin/standin.h"

void *memory_new(CUcontext context, size_t size, int kind)
{
    struct allocation allocation = {malloc(size), size, kind};

    require(allocation.data && vec_push(&context->memory, allocation), "out of memory");
    return memset(allocation.data, 0xa5, size);
}

void *memory_find(CUcontext context, uint64_t address, size_t size, int kind)
{
    vec_for_each (allocation, &context->memory)
        if ((int)allocation->kind == kind &&
            range_fits(address - (uintptr_t)allocation->data, size, allocation->size))
            return (void *)address;
    return NULL;
}

void *memory_reach(CUcontext context, uint64_t address, size_t size)
{
    vec_for_each (allocation, &context->memory)
        if (range_fits(address - (uintptr_t)allocation->data, size, allocation->size))
            return (void *)address;
    return NULL;
}

static void release(const struct allocation *allocation)
{
    if (allocation->kind != MEMORY_REGISTERED)
        free(allocation->data);
}

void memory_delete(CUcontext context, void *data)
{
    vec_for_each (allocation, &context->memory) {
        if (allocation->data == data) {
            release(allocation);
            *allocation = context->memory.items[--context->memory.count];
            return;
        }
    }
    misuse("the memory is not this context's");
}

void memory_end(CUcontext context)
{
    vec_for_each (allocation, &context->memory)
        release(allocation);
    vec_free(&context->memory);
}

CUresult cuMemGetInfo_v2(size_t *free, size_t *total)
{
    const char *limit = getenv("STANDIN_MEMORY");

    ENTER_CONTEXT(context);
    *free = *total = limit ? strtoull(limit, NULL, 0) : (size_t)4 << 30;
    vec_for_each (allocation, &context->memory)
        if (allocation->kind == MEMORY_DEVICE)
            *free -= min_u64(*free, allocation->size);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    size_t left = 0, total;

    ENTER_CONTEXT(context);
    TRY(capture_check(context));
    TRY(cuMemGetInfo_v2(&left, &total));
    if (!bytesize || bytesize > left)
        return bytesize ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_INVALID_VALUE;
    *dptr = (uintptr_t)memory_new(context, bytesize, MEMORY_DEVICE);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    ENTER_CONTEXT(context);
    TRY(capture_check(context));
    if (Flags & ~CU_MEMHOSTALLOC_DEVICEMAP || fault_is("no-memory"))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *pp = memory_new(context, bytesize, MEMORY_PINNED);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost_v2(void **pp, size_t bytesize)
{
    return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemFreeHost(void *p)
{
    ENTER_CONTEXT(context);
    TRY(context_drain(context));
    memory_delete(context, p);
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    return cuMemFreeHost((void *)dptr);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    *dptr = (uintptr_t)memory_new(context_home(hStream->context), bytesize, MEMORY_DEVICE);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    TRY(stream_drain(hStream));
    memory_delete(context_home(hStream->context), (void *)dptr);
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void *p, size_t bytesize, unsigned Flags)
{
    struct allocation allocation = {p, bytesize, MEMORY_REGISTERED};

    ENTER_CONTEXT(context);
    TRY(capture_check(context));
    require(!(Flags & ~CU_MEMHOSTREGISTER_DEVICEMAP), "such flags are not modelled");
    require(p && bytesize && !((uintptr_t)p % getpagesize()), "not whole pages");
    if (fault_is("no-register"))
        return CUDA_ERROR_INVALID_VALUE;
    if (memory_is_registered(p, bytesize))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    require(vec_push(&context->memory, allocation), "out of memory");
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    return cuMemFreeHost(p);
}

static bool is_device_memory(CUcontext context, uint64_t address)
{
    return memory_find(context, address, 1, MEMORY_DEVICE);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    ENTER_CONTEXT(context);
    *pdptr = (uintptr_t)p;
    return !Flags && memory_reach(context, *pdptr, 1) && !is_device_memory(context, *pdptr)
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    ENTER_CONTEXT(context);
    require(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE, "only the memory type is modelled");
    if (!memory_reach(context, ptr, 1))
        return CUDA_ERROR_INVALID_VALUE;
    *(unsigned *)data = is_device_memory(context, ptr) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    return CUDA_SUCCESS;
}
