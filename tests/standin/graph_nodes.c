/* Each type of node: adding one, and setting and getting its parameters. */
#include "standin/graphs.h"

CUresult node_set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v3 *kernel)
{
    ENTER_CONTEXT(current);
    struct work launch = WORK_OF(kernel, kernel->kernelParams);
    CUfunction handle = kernel->func ? kernel->func : (CUfunction)kernel->kern;

    if (!handle || !kernel->gridDimX)
        return CUDA_ERROR_INVALID_VALUE;
    CUcontext context = handle->kind == HANDLE_FUNCTION ? handle->module->context
                        : kernel->ctx                   ? context_home(kernel->ctx)
                                                        : current;

    TRY(function_resolve(handle, context, &launch.function));
    node->content.buffer_bytes = 0;
    for (void **option = kernel->extra; option && *option; option += 2)
        if (*option == CU_LAUNCH_PARAM_BUFFER_SIZE)
            node->content.buffer_bytes = *(size_t *)option[1];
    launch.extra = kernel->extra;
    launch.shared_bytes = kernel->sharedMemBytes;
    work_take_arguments(&launch);
    node->content.launch = launch;
    return CUDA_SUCCESS;
}

/* The memory is there from now on, and stays. A conditional node has no body. */
CUresult node_set(CUgraphNode node, CUgraphNodeParams *parameters)
{
    ENTER_CONTEXT(context);
    CUgraph old_child = node_child(node);

    if (parameters->type == CU_GRAPH_NODE_TYPE_KERNEL)
        TRY(node_set_kernel(node, &parameters->kernel));
    if (parameters->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        parameters->alloc.dptr =
            (uintptr_t)memory_new(context, parameters->alloc.bytesize, MEMORY_DEVICE);
    node->content.parameters = *parameters;
    if (node_child(node))
        node->content.parameters.graph.graph = graph_copy(node_child(node));
    return old_child ? cuGraphDestroy(old_child) : CUDA_SUCCESS;
}

CUresult cuGraphNodeSetParams(CUgraphNode hNode, CUgraphNodeParams *nodeParams)
{
    return hNode->content.parameters.type == nodeParams->type ? node_set(hNode, nodeParams)
                                                              : CUDA_ERROR_INVALID_VALUE;
}

#define AS(kind, ...) (&(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_##kind, __VA_ARGS__})
#define KERNEL_FIELDS(p)                                                                    \
    (p)->func, (p)->gridDimX, (p)->gridDimY, (p)->gridDimZ, (p)->blockDimX, (p)->blockDimY, \
        (p)->blockDimZ, (p)->sharedMemBytes, (p)->kernelParams, .extra = (p)->extra
#define AS_OLD_KERNEL AS(KERNEL, .kernel = {KERNEL_FIELDS(nodeParams)})
#define AS_KERNEL \
    AS(KERNEL, .kernel = {KERNEL_FIELDS(nodeParams), nodeParams->kern, nodeParams->ctx})
#define AS_COPY AS(MEMCPY, .memcpy = {.copyCtx = ctx, .copyParams = *copyParams})
#define AS_MEMSET                                                              \
    AS(MEMSET,                                                                 \
       .memset = {memsetParams->dst, memsetParams->pitch, memsetParams->value, \
                  memsetParams->elementSize, memsetParams->width, memsetParams->height, ctx})

#define ADD(name, parameters, ...)                                                             \
    CUresult name(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,   \
                  size_t numDependencies, ##__VA_ARGS__)                                       \
    {                                                                                          \
        return cuGraphAddNode(phGraphNode, hGraph, dependencies, numDependencies, parameters); \
    }
#define ADD_AND_SET(add, set, parameters, ...)                           \
    ADD(add, parameters, __VA_ARGS__)                                    \
    CUresult set(CUgraphExec hGraphExec, CUgraphNode hNode, __VA_ARGS__) \
    {                                                                    \
        return cuGraphExecNodeSetParams(hGraphExec, hNode, parameters);  \
    }

ADD_AND_SET(cuGraphAddKernelNode, cuGraphExecKernelNodeSetParams, AS_OLD_KERNEL,
            const CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams)
ADD_AND_SET(cuGraphAddKernelNode_v2, cuGraphExecKernelNodeSetParams_v2, AS_KERNEL,
            const CUDA_KERNEL_NODE_PARAMS *nodeParams)
ADD_AND_SET(cuGraphAddMemcpyNode, cuGraphExecMemcpyNodeSetParams, AS_COPY,
            const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
ADD_AND_SET(cuGraphAddMemsetNode, cuGraphExecMemsetNodeSetParams, AS_MEMSET,
            const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx)
ADD_AND_SET(cuGraphAddHostNode, cuGraphExecHostNodeSetParams,
            AS(HOST, .host = {nodeParams->fn, nodeParams->userData}),
            const CUDA_HOST_NODE_PARAMS *nodeParams)
ADD_AND_SET(cuGraphAddChildGraphNode, cuGraphExecChildGraphNodeSetParams,
            AS(GRAPH, .graph.graph = childGraph), CUgraph childGraph)
ADD_AND_SET(cuGraphAddEventRecordNode, cuGraphExecEventRecordNodeSetEvent,
            AS(EVENT_RECORD, .eventRecord.event = event), CUevent event)
ADD_AND_SET(cuGraphAddEventWaitNode, cuGraphExecEventWaitNodeSetEvent,
            AS(WAIT_EVENT, .eventWait.event = event), CUevent event)
ADD(cuGraphAddEmptyNode, AS(EMPTY, .reserved2 = 0))
ADD(cuGraphAddMemFreeNode, AS(MEM_FREE, .free.dptr = dptr), CUdeviceptr dptr)

CUresult cuGraphAddMemAllocNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                                const CUgraphNode *dependencies, size_t numDependencies,
                                CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams)
{
    CUgraphNodeParams *parameters = AS(MEM_ALLOC, .alloc.bytesize = nodeParams->bytesize);

    TRY(cuGraphAddNode(phGraphNode, hGraph, dependencies, numDependencies, parameters));
    nodeParams->dptr = parameters->alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams)
{
    return cuGraphNodeSetParams(hNode, AS_OLD_KERNEL);
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    return cuGraphNodeSetParams(hNode, AS_KERNEL);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators. */
#define GET(name, kind, type_of_out, out, field)                            \
    CUresult name(CUgraphNode hNode, type_of_out *out)                      \
    {                                                                       \
        ENTER();                                                            \
        if (hNode->content.parameters.type != CU_GRAPH_NODE_TYPE_##kind)    \
            return CUDA_ERROR_INVALID_VALUE;                                \
        memcpy(out, &hNode->content.parameters.field, sizeof(type_of_out)); \
        return CUDA_SUCCESS;                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

GET(cuGraphMemcpyNodeGetParams, MEMCPY, CUDA_MEMCPY3D, nodeParams, memcpy.copyParams)
GET(cuGraphMemsetNodeGetParams, MEMSET, CUDA_MEMSET_NODE_PARAMS, nodeParams, memset)
GET(cuGraphHostNodeGetParams, HOST, CUDA_HOST_NODE_PARAMS, nodeParams, host)
GET(cuGraphChildGraphNodeGetGraph, GRAPH, CUgraph, phGraph, graph.graph)
GET(cuGraphEventRecordNodeGetEvent, EVENT_RECORD, CUevent, event_out, eventRecord.event)
GET(cuGraphEventWaitNodeGetEvent, WAIT_EVENT, CUevent, event_out, eventWait.event)
GET(cuGraphMemAllocNodeGetParams, MEM_ALLOC, CUDA_MEM_ALLOC_NODE_PARAMS, params_out, alloc)
GET(cuGraphMemFreeNodeGetParams, MEM_FREE, CUdeviceptr, dptr_out, free.dptr)

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode hNode, CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    ENTER();
    struct work *launch = &hNode->content.launch;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch->parameters,
                     CU_LAUNCH_PARAM_BUFFER_SIZE, &hNode->content.buffer_bytes, NULL};
    size_t offset, size;

    if (!launch->function)
        return CUDA_ERROR_INVALID_VALUE;
    *nodeParams = (CUDA_KERNEL_NODE_PARAMS){
        launch->function, launch->grid[0],      launch->grid[1],
        launch->grid[2],  launch->block[0],     launch->block[1],
        launch->block[2], launch->shared_bytes, .ctx = launch->function->module->context};
    if (hNode->content.buffer_bytes) {
        nodeParams->extra = memcpy(hNode->arguments, extra, sizeof extra);
        return CUDA_SUCCESS;
    }
    nodeParams->kernelParams = hNode->arguments;
    for (size_t i = 0; !cuFuncGetParamInfo(launch->function, i, &offset, &size); i++) {
        require(i < MAX_NODE_ARGUMENTS, "too many parameters");
        hNode->arguments[i] = launch->parameters + offset;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       CUkernelNodeAttrValue *value_out)
{
    ENTER();
    if (!hNode->content.launch.function || (unsigned)attr >= NODE_ATTRIBUTES)
        return CUDA_ERROR_INVALID_VALUE;
    *value_out = hNode->content.attributes[attr];
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr,
                                       const CUkernelNodeAttrValue *value)
{
    ENTER();
    if (!hNode->content.launch.function || (unsigned)attr >= NODE_ATTRIBUTES)
        return CUDA_ERROR_INVALID_VALUE;
    hNode->content.attributes[attr] = *value;
    return CUDA_SUCCESS;
}
