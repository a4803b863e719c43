/* Allocations, copies and memsets. */
#include "standin/runtime/runtime.h"

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    return DRIVER(cuMemAlloc, (CUdeviceptr *)devPtr, size);
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    return DRIVER(cuMemAllocManaged, (CUdeviceptr *)devPtr, size, flags);
}

cudaError_t cudaFree(void *devPtr)
{
    return DRIVER(cuMemFree, ADDRESS(devPtr));
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    return DRIVER(cuMemHostAlloc, pHost, size, flags);
}

cudaError_t cudaFreeHost(void *ptr)
{
    return DRIVER(cuMemFreeHost, ptr);
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    return DRIVER(cuMemHostRegister, ptr, size, flags);
}

cudaError_t cudaHostUnregister(void *ptr)
{
    return DRIVER(cuMemHostUnregister, ptr);
}

cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    return DRIVER(cuMemHostGetDevicePointer, (CUdeviceptr *)pDevice, pHost, flags);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *memPool, int device)
{
    return DRIVER(cuDeviceGetDefaultMemPool, memPool, device);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value)
{
    return DRIVER(cuMemPoolSetAttribute, memPool, (CUmemPool_attribute)attr, value);
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    return DRIVER(cuMemAllocAsync, (CUdeviceptr *)devPtr, size, hStream);
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    return DRIVER(cuMemFreeAsync, ADDRESS(devPtr), hStream);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    if (kind == cudaMemcpyHostToDevice)
        return DRIVER(cuMemcpyHtoD, ADDRESS(dst), src, count);
    if (kind == cudaMemcpyDeviceToHost)
        return DRIVER(cuMemcpyDtoH, dst, ADDRESS(src), count);
    if (kind == cudaMemcpyDeviceToDevice)
        return DRIVER(cuMemcpyDtoD, ADDRESS(dst), ADDRESS(src), count);
    return DRIVER(cuMemcpy, ADDRESS(dst), ADDRESS(src), count);
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    if (kind == cudaMemcpyHostToDevice)
        return DRIVER(cuMemcpyHtoDAsync, ADDRESS(dst), src, count, stream);
    if (kind == cudaMemcpyDeviceToHost)
        return DRIVER(cuMemcpyDtoHAsync, dst, ADDRESS(src), count, stream);
    if (kind == cudaMemcpyDeviceToDevice)
        return DRIVER(cuMemcpyDtoDAsync, ADDRESS(dst), ADDRESS(src), count, stream);
    return DRIVER(cuMemcpyAsync, ADDRESS(dst), ADDRESS(src), count, stream);
}

static CUmemorytype side_type(enum cudaMemcpyKind kind, enum cudaMemcpyKind host_on_this_side)
{
    if (kind == cudaMemcpyDefault)
        return CU_MEMORYTYPE_UNIFIED;
    return kind == host_on_this_side || kind == cudaMemcpyHostToHost ? CU_MEMORYTYPE_HOST
                                                                     : CU_MEMORYTYPE_DEVICE;
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream)
{
    CUDA_MEMCPY2D copy = {.srcMemoryType = side_type(kind, cudaMemcpyHostToDevice),
                          .srcHost = src,
                          .srcDevice = ADDRESS(src),
                          .srcPitch = spitch,
                          .dstMemoryType = side_type(kind, cudaMemcpyDeviceToHost),
                          .dstHost = dst,
                          .dstDevice = ADDRESS(dst),
                          .dstPitch = dpitch,
                          .WidthInBytes = width,
                          .Height = height};

    return DRIVER(cuMemcpy2DAsync, &copy, stream);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *src, size_t count,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    void *start;

    TRY(cudaGetSymbolAddress(&start, symbol));
    return cudaMemcpyAsync((char *)start + offset, src, count, kind, stream);
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    return DRIVER(cuMemsetD8, ADDRESS(devPtr), value, count);
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return DRIVER(cuMemsetD8Async, ADDRESS(devPtr), value, count, stream);
}
