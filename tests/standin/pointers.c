/* What the driver says about an address. */
#include "standin/standin.h"

static bool is_page_locked(const struct allocation *allocation)
{
    return allocation &&
           (allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED);
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    ENTER_CONTEXT(context);
    *pdptr = (uintptr_t)p;
    return !Flags && is_page_locked(memory_reach(context, *pdptr, 1)) ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostGetFlags(unsigned *pFlags, void *p)
{
    ENTER_CONTEXT(context);
    const struct allocation *allocation = memory_at((uintptr_t)p, 1);

    if (!is_page_locked(allocation))
        return CUDA_ERROR_INVALID_VALUE;
    *pFlags = allocation->host_flags;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    ENTER_CONTEXT(context);
    const struct allocation *allocation = memory_at(dptr, 1);

    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    if (pbase)
        *pbase = (uintptr_t)allocation->data;
    if (psize)
        *psize = allocation->size;
    return CUDA_SUCCESS;
}

struct answer {
    uint64_t value;
    size_t size;
};

static struct answer answer_for(const struct allocation *allocation, CUpointer_attribute attribute,
                                uint64_t address)
{
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        return (struct answer){allocation->pool ? 0 : (uintptr_t)allocation->context, 8};
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return (struct answer){
            is_page_locked(allocation) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE, 4};
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return (struct answer){address, 8};
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        return (struct answer){allocation->kind == MEMORY_DEVICE ? 0 : address, 8};
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        return (struct answer){allocation->id, 8};
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        return (struct answer){allocation->kind == MEMORY_MANAGED, 4};
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return (struct answer){allocation->context ? allocation->context->device : 0, 4};
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        return (struct answer){(uintptr_t)allocation->data, 8};
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        return (struct answer){allocation->size, 8};
    case CU_POINTER_ATTRIBUTE_MAPPED:
        return (struct answer){1, 4};
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        return (struct answer){allocation->kind == MEMORY_MANAGED || allocation->syncs_copies, 4};
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        return (struct answer){
            allocation->kind == MEMORY_DEVICE && !allocation->is_mapping && !allocation->pool, 1};
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        return (struct answer){(uintptr_t)allocation->pool, 8};
    default:
        misuse("that attribute is not modelled");
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    ENTER();
    const struct allocation *allocation = memory_at(ptr, 1);

    if (!allocation ||
        (attribute == CU_POINTER_ATTRIBUTE_HOST_POINTER && allocation->kind == MEMORY_DEVICE))
        return CUDA_ERROR_INVALID_VALUE;
    struct answer answer = answer_for(allocation, attribute, ptr);

    memcpy(data, &answer.value, answer.size);
    return CUDA_SUCCESS;
}

/* For an unknown address it succeeds, with zeroes. */
CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    ENTER();
    const struct allocation *allocation = memory_at(ptr, 1), none = {0};

    for (unsigned i = 0; i < numAttributes; i++) {
        struct answer answer = answer_for(allocation ? allocation : &none, attributes[i], ptr);

        memcpy(data[i], allocation ? &answer.value : &(uint64_t){0}, answer.size);
    }
    return CUDA_SUCCESS;
}
