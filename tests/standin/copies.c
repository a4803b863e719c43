/* Copies and fills. */
#include "standin/standin.h"

enum { HOST_TO_HOST, FROM_DEVICE = 1, TO_DEVICE = 2 };

/* A pageable source is read at once, as the driver does. */
static CUresult copy(uint64_t to, uint64_t from, size_t size, unsigned sides, CUstream stream)
{
    struct work work = {.to = (void *)to, .from = (void *)from, .size = size};

    ENTER_CONTEXT(context);
    TRY(stream_resolve(&stream));
    require(context_home(stream->context) == context, "the stream is not this context's");
    require(!(sides & TO_DEVICE) || memory_find(context, to, size, MEMORY_DEVICE),
            "the destination is not this context's device memory");
    require(!(sides & FROM_DEVICE) || memory_find(context, from, size, MEMORY_DEVICE),
            "the source is not this context's device memory");
    if (!memory_reach(context, from, size)) {
        work.staged = malloc(size + 1);
        require(work.staged, "out of memory");
        work.from = memcpy(work.staged, work.from, size);
    }
    return stream_add(stream, work);
}

static CUresult then_wait(CUresult result)
{
    return result ? result : cuStreamSynchronize(NULL);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                              CUstream hStream)
{
    return copy(dstDevice, (uintptr_t)srcHost, ByteCount, TO_DEVICE, hStream);
}

CUresult cuMemcpyDtoHAsync_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    return copy((uintptr_t)dstHost, srcDevice, ByteCount, FROM_DEVICE, hStream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    return copy(dstDevice, srcDevice, ByteCount, FROM_DEVICE | TO_DEVICE, hStream);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return copy(dst, src, ByteCount, HOST_TO_HOST, hStream);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return then_wait(cuMemcpyHtoDAsync_v2(dstDevice, srcHost, ByteCount, NULL));
}

CUresult cuMemcpyDtoH_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return then_wait(cuMemcpyDtoHAsync_v2(dstHost, srcDevice, ByteCount, NULL));
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    return then_wait(cuMemcpyDtoDAsync_v2(dstDevice, srcDevice, ByteCount, NULL));
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    return then_wait(cuMemcpyAsync(dst, src, ByteCount, NULL));
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    bool from_device = pCopy->srcMemoryType == CU_MEMORYTYPE_DEVICE;
    bool to_device = pCopy->dstMemoryType == CU_MEMORYTYPE_DEVICE;
    uint64_t from = from_device ? pCopy->srcDevice : (uintptr_t)pCopy->srcHost;
    uint64_t to = to_device ? pCopy->dstDevice : (uintptr_t)pCopy->dstHost;

    require(!pCopy->srcXInBytes && !pCopy->srcY && !pCopy->dstXInBytes && !pCopy->dstY,
            "origins are not modelled");
    if (pCopy->WidthInBytes > min_u64(pCopy->srcPitch, pCopy->dstPitch) || fault_is("no-rows"))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t row = 0; row < pCopy->Height; row++)
        TRY(copy(to + row * pCopy->dstPitch, from + row * pCopy->srcPitch, pCopy->WidthInBytes,
                 from_device * FROM_DEVICE | to_device * TO_DEVICE, hStream));
    return CUDA_SUCCESS;
}
