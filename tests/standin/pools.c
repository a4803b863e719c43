/* Stream-ordered allocation. Freed memory stays mapped. Its stream may have it again at once, and
 * any other when the free has run. */
#include "standin/standin.h"

struct CUmemPoolHandle_st {
    cuuint64_t release_threshold;
};

static struct CUmemPoolHandle_st default_pools[MAX_GPUS];

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    ENTER();
    device_arch(dev);
    *pool_out = &default_pools[dev];
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev)
{
    return cuDeviceGetDefaultMemPool(pool, dev);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    ENTER();
    require(poolProps->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
            "only a GPU's pools are modelled");
    *pool = calloc(1, sizeof **pool);
    return *pool ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    if ((uintptr_t)pool - (uintptr_t)default_pools < sizeof default_pools)
        return CUDA_ERROR_INVALID_VALUE;
    free(pool);
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    ENTER();
    require(attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, "only the threshold is modelled");
    pool->release_threshold = *(cuuint64_t *)value;
    return CUDA_SUCCESS;
}

static struct allocation *find_reusable(CUmemoryPool pool, size_t size, CUstream stream)
{
    vec_for_each (allocation, &context_home(stream->context)->memory)
        if (allocation->pool == pool && allocation->freed_by && allocation->size == size &&
            (allocation->freed_in == stream->id || !work_stream(allocation->freed_by)))
            return allocation;
    return NULL;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    struct allocation *allocation = find_reusable(pool, bytesize, hStream);

    *dptr = 0;
    if (!bytesize)
        return CUDA_SUCCESS;
    if (hStream->capturing) {
        CUgraphNodeParams node = {CU_GRAPH_NODE_TYPE_MEM_ALLOC, .alloc.bytesize = bytesize};

        TRY(capture_node(hStream, &node));
        *dptr = node.alloc.dptr;
        return CUDA_SUCCESS;
    }
    if (!allocation) {
        TRY(context_current_handle() ? memory_check_room(bytesize) : CUDA_SUCCESS);
        void *data = memory_new(context_home(hStream->context), bytesize, MEMORY_DEVICE);

        allocation = memory_at((uintptr_t)data, 1);
    }
    allocation->pool = pool;
    allocation->freed_by = 0;
    *dptr = (uintptr_t)allocation->data;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    return cuMemAllocFromPoolAsync(dptr, bytesize, &default_pools[hStream->context->device],
                                   hStream);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    struct allocation *allocation = memory_at(dptr, 1);

    if (!allocation || (uintptr_t)allocation->data != dptr || allocation->kind != MEMORY_DEVICE)
        return dptr ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    if (hStream->capturing)
        return capture_node(hStream,
                            &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEM_FREE, .free.dptr = dptr});
    TRY(stream_add(hStream, (struct work){0}));
    allocation->freed_by = work_last_number();
    allocation->freed_in = hStream->id;
    return CUDA_SUCCESS;
}
