/* One-dimensional arrays, external semaphores, shared events, and a green context's streams and
 * events. An array's or a semaphore's handle is the address of its device memory. */
#include "standin/standin.h"

CUresult cuArrayCreate_v2(CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *pAllocateArray)
{
    require(!pAllocateArray->Height && pAllocateArray->NumChannels == 1 &&
                pAllocateArray->Format == CU_AD_FORMAT_UNSIGNED_INT8,
            "only a row of bytes is modelled");
    return cuMemAlloc_v2((CUdeviceptr *)pHandle, pAllocateArray->Width);
}

CUresult cuMemcpyHtoAAsync_v2(CUarray dstArray, size_t dstOffset, const void *srcHost,
                              size_t ByteCount, CUstream hStream)
{
    return cuMemcpyHtoDAsync_v2((uintptr_t)dstArray + dstOffset, srcHost, ByteCount, hStream);
}

CUresult cuMemcpyAtoHAsync_v2(void *dstHost, CUarray srcArray, size_t srcOffset, size_t ByteCount,
                              CUstream hStream)
{
    return cuMemcpyDtoHAsync_v2(dstHost, (uintptr_t)srcArray + srcOffset, ByteCount, hStream);
}

CUresult cuMemcpyDtoA_v2(CUarray dstArray, size_t dstOffset, CUdeviceptr srcDevice,
                         size_t ByteCount)
{
    return cuMemcpyDtoD_v2((uintptr_t)dstArray + dstOffset, srcDevice, ByteCount);
}

CUresult cuMemcpyAtoD_v2(CUdeviceptr dstDevice, CUarray srcArray, size_t srcOffset,
                         size_t ByteCount)
{
    return cuMemcpyDtoD_v2(dstDevice, (uintptr_t)srcArray + srcOffset, ByteCount);
}

CUresult cuImportExternalSemaphore(CUexternalSemaphore *extSem_out,
                                   const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC *semHandleDesc)
{
    require(semHandleDesc->type == CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
            "only timeline semaphores are modelled");
    TRY(cuMemAlloc_v2((CUdeviceptr *)extSem_out, sizeof(uint64_t)));
    return cuMemsetD8_v2((uintptr_t)*extSem_out, 0, sizeof(uint64_t));
}

CUresult cuSignalExternalSemaphoresAsync(const CUexternalSemaphore *extSemArray,
                                         const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS *paramsArray,
                                         unsigned numExtSems, CUstream stream)
{
    for (unsigned i = 0; i < numExtSems; i++)
        TRY(cuStreamWriteValue64_v2(stream, (uintptr_t)extSemArray[i],
                                    paramsArray[i].params.fence.value, 0));
    return CUDA_SUCCESS;
}

CUresult cuWaitExternalSemaphoresAsync(const CUexternalSemaphore *extSemArray,
                                       const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS *paramsArray,
                                       unsigned numExtSems, CUstream stream)
{
    for (unsigned i = 0; i < numExtSems; i++)
        TRY(cuStreamWaitValue64_v2(stream, (uintptr_t)extSemArray[i],
                                   paramsArray[i].params.fence.value, CU_STREAM_WAIT_VALUE_GEQ));
    return CUDA_SUCCESS;
}

CUresult cuIpcGetEventHandle(CUipcEventHandle *pHandle, CUevent event)
{
    *pHandle = (CUipcEventHandle){0};
    return event->flags & CU_EVENT_INTERPROCESS ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* No other process records it. */
CUresult cuIpcOpenEventHandle(CUevent *phEvent, CUipcEventHandle handle)
{
    (void)handle;
    return cuEventCreate(phEvent, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
}

CUresult cuGreenCtxStreamCreate(CUstream *phStream, CUgreenCtx greenCtx, unsigned flags,
                                int priority)
{
    ENTER();
    if (flags != CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *phStream = stream_new((CUcontext)greenCtx);
    (*phStream)->flags = flags;
    (*phStream)->priority = priority;
    return CUDA_SUCCESS;
}

CUresult cuGreenCtxRecordEvent(CUgreenCtx hCtx, CUevent hEvent)
{
    ENTER();
    hEvent->whole_context = (CUcontext)hCtx;
    hEvent->work = work_last_number();
    return break_captures((CUcontext)hCtx);
}

CUresult cuGreenCtxWaitEvent(CUgreenCtx hCtx, CUevent hEvent)
{
    return cuCtxWaitEvent((CUcontext)hCtx, hEvent);
}

CUstream standin_create_stream_unseen(unsigned flags)
{
    CUstream stream;

    return cuStreamCreate(&stream, flags) ? NULL : stream;
}
