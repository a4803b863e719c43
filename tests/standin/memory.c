/* Allocations, and device memory. A GPU's address for any memory is the host's. */
#include "standin/standin.h"

enum { DEVICE_ALIGNMENT = 512, UNSET_BYTE = 0xa5 };

struct allocation *memory_adopt(CUcontext context, struct allocation allocation)
{
    static unsigned long long ids;

    allocation.context = context;
    allocation.id = ++ids;
    require(vec_push(&context->memory, allocation), "out of memory");
    return &context->memory.items[context->memory.count - 1];
}

void *memory_new(CUcontext context, size_t size, enum memory_kind kind)
{
    struct allocation allocation = {.size = size, .kind = kind};

    if (kind == MEMORY_PINNED || kind == MEMORY_MANAGED) {
        host_pages_take(&allocation);
    } else if (!shared_pages_take(&allocation)) {
        require(!posix_memalign((void **)&allocation.data, DEVICE_ALIGNMENT, size),
                "out of memory");
        allocation.gpu_view = allocation.data;
    }
    memset(allocation.gpu_view, UNSET_BYTE, size);
    return memory_adopt(context, allocation)->data;
}

static struct allocation *find_in(CUcontext context, uint64_t address, size_t size)
{
    vec_for_each (allocation, &context->memory)
        if (range_fits(address - (uintptr_t)allocation->data, max_u64(size, 1), allocation->size) &&
            allocation->kind != MEMORY_DRIVER)
            return allocation;
    return NULL;
}

struct allocation *memory_at(uint64_t address, size_t size)
{
    for_each_context(context)
    {
        struct allocation *found = find_in(context, address, size);

        if (found)
            return found->freed_by ? NULL : found;
    }
    return NULL;
}

struct allocation *memory_reach(CUcontext context, uint64_t address, size_t size)
{
    struct allocation *found = find_in(context, address, size);

    if (found)
        return found;
    found = memory_at(address, size);
    return found && (found->kind == MEMORY_MANAGED || found->host_flags & CU_MEMHOSTALLOC_PORTABLE)
               ? found
               : NULL;
}

static void release(const struct allocation *allocation)
{
    if (allocation->is_mapping)
        return;
    if (allocation->file)
        shared_pages_release(allocation);
    else if (allocation->kind == MEMORY_DEVICE || allocation->kind == MEMORY_DRIVER)
        free(allocation->data);
    else
        host_pages_release(allocation);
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
        if (allocation->kind == MEMORY_DEVICE && !allocation->freed_by)
            *free -= min_u64(*free, allocation->size);
    return CUDA_SUCCESS;
}

CUresult memory_check_room(size_t size)
{
    size_t left = 0, total;

    TRY(cuMemGetInfo_v2(&left, &total));
    return size > left ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    ENTER_CONTEXT(context);
    TRY(capture_check(context));
    TRY(bytesize ? memory_check_room(bytesize) : CUDA_ERROR_INVALID_VALUE);
    *dptr = (uintptr_t)memory_new(context, bytesize, MEMORY_DEVICE);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                            unsigned ElementSizeBytes)
{
    if (ElementSizeBytes != 4 && ElementSizeBytes != 8 && ElementSizeBytes != 16)
        return CUDA_ERROR_INVALID_VALUE;
    *pPitch = round_up(WidthInBytes, DEVICE_ALIGNMENT);
    return cuMemAlloc_v2(dptr, *pPitch * Height);
}

CUresult memory_free(uint64_t address, unsigned kinds)
{
    ENTER_CONTEXT(context);
    const struct allocation *allocation = memory_at(address, 1);

    if (!address)
        return CUDA_SUCCESS;
    require(allocation && (uintptr_t)allocation->data == address, "no allocation starts there");
    require(memory_reach(context, address, 1), "the memory is not this context's");
    if (!(kinds & 1 << allocation->kind))
        return CUDA_ERROR_INVALID_VALUE;
    CUcontext owner = allocation->context;

    TRY(context_drain(context));
    memory_delete(owner, (void *)address);
    return CUDA_SUCCESS;
}

CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    return memory_free(dptr, 1 << MEMORY_DEVICE | 1 << MEMORY_MANAGED);
}
