/* The entries in which a NULL stream is the calling thread's own. Every argument is an integer or a
 * pointer, so this file passes them on as words, without cuda.h's types. */
#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define WORDS                                                                           \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g, \
        uint64_t h, uint64_t i, uint64_t j, uint64_t k

__thread bool call_is_per_thread;

#define TWIN(name, suffix)                                       \
    EXPORTED unsigned name(WORDS), name##suffix(WORDS);          \
    unsigned name##suffix(WORDS)                                 \
    {                                                            \
        call_is_per_thread = true;                               \
        unsigned result = name(a, b, c, d, e, f, g, h, i, j, k); \
        call_is_per_thread = false;                              \
        return result;                                           \
    }

TWIN(cuMemcpy, _ptds)
TWIN(cuMemcpyPeer, _ptds)
TWIN(cuMemcpyHtoD_v2, _ptds)
TWIN(cuMemcpyDtoH_v2, _ptds)
TWIN(cuMemcpyDtoD_v2, _ptds)
TWIN(cuMemcpy2D_v2, _ptds)
TWIN(cuMemcpy2DUnaligned_v2, _ptds)
TWIN(cuMemcpy3D_v2, _ptds)
TWIN(cuMemcpy3DPeer, _ptds)
TWIN(cuMemsetD8_v2, _ptds)
TWIN(cuMemsetD16_v2, _ptds)
TWIN(cuMemsetD32_v2, _ptds)
TWIN(cuMemsetD2D8_v2, _ptds)
TWIN(cuMemsetD2D16_v2, _ptds)
TWIN(cuMemsetD2D32_v2, _ptds)

TWIN(cuMemcpyAsync, _ptsz)
TWIN(cuMemcpyPeerAsync, _ptsz)
TWIN(cuMemcpyHtoDAsync_v2, _ptsz)
TWIN(cuMemcpyDtoHAsync_v2, _ptsz)
TWIN(cuMemcpyDtoDAsync_v2, _ptsz)
TWIN(cuMemcpy2DAsync_v2, _ptsz)
TWIN(cuMemcpy3DAsync_v2, _ptsz)
TWIN(cuMemcpy3DPeerAsync, _ptsz)
TWIN(cuMemcpyBatchAsync, _ptsz)
TWIN(cuMemcpyBatchAsync_v2, _ptsz)
TWIN(cuMemcpy3DBatchAsync, _ptsz)
TWIN(cuMemcpy3DBatchAsync_v2, _ptsz)
TWIN(cuMemsetD8Async, _ptsz)
TWIN(cuMemsetD16Async, _ptsz)
TWIN(cuMemsetD32Async, _ptsz)
TWIN(cuMemsetD2D8Async, _ptsz)
TWIN(cuMemsetD2D16Async, _ptsz)
TWIN(cuMemsetD2D32Async, _ptsz)
TWIN(cuStreamWriteValue32, _ptsz)
TWIN(cuStreamWriteValue32_v2, _ptsz)
TWIN(cuStreamWriteValue64, _ptsz)
TWIN(cuStreamWriteValue64_v2, _ptsz)
TWIN(cuStreamWaitValue32, _ptsz)
TWIN(cuStreamWaitValue32_v2, _ptsz)
TWIN(cuStreamWaitValue64, _ptsz)
TWIN(cuStreamWaitValue64_v2, _ptsz)
TWIN(cuStreamBatchMemOp_v2, _ptsz)
TWIN(cuMemAllocAsync, _ptsz)
TWIN(cuMemAllocFromPoolAsync, _ptsz)
TWIN(cuMemFreeAsync, _ptsz)
TWIN(cuMemPrefetchAsync_v2, _ptsz)
TWIN(cuStreamAttachMemAsync, _ptsz)
TWIN(cuStreamGetFlags, _ptsz)
TWIN(cuStreamGetPriority, _ptsz)
TWIN(cuStreamGetId, _ptsz)
TWIN(cuStreamGetDevice, _ptsz)
TWIN(cuStreamGetCtx, _ptsz)
TWIN(cuStreamIsCapturing, _ptsz)
TWIN(cuStreamQuery, _ptsz)
TWIN(cuStreamSynchronize, _ptsz)
TWIN(cuStreamWaitEvent, _ptsz)
TWIN(cuStreamAddCallback, _ptsz)
TWIN(cuEventRecord, _ptsz)
TWIN(cuEventRecordWithFlags, _ptsz)
TWIN(cuLaunchHostFunc, _ptsz)
TWIN(cuLaunchKernel, _ptsz)
TWIN(cuLaunchKernelEx, _ptsz)
TWIN(cuLaunchCooperativeKernel, _ptsz)
TWIN(cuStreamBeginCapture_v2, _ptsz)
TWIN(cuStreamEndCapture, _ptsz)
TWIN(cuStreamGetCaptureInfo_v3, _ptsz)
TWIN(cuGraphInstantiateWithParams, _ptsz)
TWIN(cuGraphLaunch, _ptsz)
