/* Streams, events and graphs. */
#include "standin/runtime/runtime.h"

cudaError_t cudaDeviceSynchronize(void)
{
    static void *_Atomic cache[2];
    __typeof__(cuCtxSynchronize_v2) *synchronize = driver_entry("cuCtxSynchronize", cache);

    return remember(synchronize(NULL));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return DRIVER(cuStreamCreate, pStream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return DRIVER(cuStreamDestroy, stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return DRIVER(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return DRIVER(cuStreamQuery, stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return DRIVER(cuStreamWaitEvent, stream, event, flags);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    return DRIVER(cuLaunchHostFunc, stream, fn, userData);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    return DRIVER(cuEventCreate, event, flags);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return DRIVER(cuEventRecord, event, stream);
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return DRIVER(cuEventQuery, event);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return DRIVER(cuEventSynchronize, event);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    return DRIVER(cuStreamBeginCapture, stream, (CUstreamCaptureMode)mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    return DRIVER(cuStreamEndCapture, stream, pGraph);
}

cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags)
{
    return DRIVER(cuGraphCreate, pGraph, flags);
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                   const struct cudaKernelNodeParams *pNodeParams)
{
    dim3 grid = pNodeParams->gridDim, block = pNodeParams->blockDim;
    CUDA_KERNEL_NODE_PARAMS node = {NULL,
                                    grid.x,
                                    grid.y,
                                    grid.z,
                                    block.x,
                                    block.y,
                                    block.z,
                                    pNodeParams->sharedMemBytes,
                                    pNodeParams->kernelParams,
                                    .extra = pNodeParams->extra};

    TRY(cudaGetFuncBySymbol(&node.func, pNodeParams->func));
    return DRIVER(cuGraphAddKernelNode, pGraphNode, graph, pDependencies, numDependencies, &node);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                 unsigned long long flags)
{
    return DRIVER(cuGraphInstantiateWithFlags, pGraphExec, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    return DRIVER(cuGraphLaunch, graphExec, stream);
}
