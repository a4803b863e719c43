/* Graphs, and their capture. */
#include "standin/standin.h"

enum { MAX_NODES = 16 };

/* A graph's executable form is a copy, and a node's handle is its work. */
struct CUgraph_st {
    struct work nodes[MAX_NODES];
    size_t count;
    CUcontext context;
    uint64_t last_work; /* of its last replay, which the next one waits for */
};

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    ENTER_CONTEXT(context);
    *phGraph = memory_new(context, sizeof **phGraph, MEMORY_DRIVER);
    **phGraph = (struct CUgraph_st){.context = context};
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    ENTER();
    CUgraph copy;

    TRY(cuGraphCreate(&copy, flags & ~CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH));
    *copy = *hGraph;
    for (struct work *node = copy->nodes; node < copy->nodes + copy->count; node++)
        node->grid_id = ++node->function->module->context->last_grid_id;
    *phGraphExec = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    ENTER();
    memory_delete(hGraph->context, hGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return cuGraphDestroy((CUgraph)hGraphExec);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    CUgraph graph = (CUgraph)hGraphExec;

    ENTER();
    TRY(stream_resolve(&hStream));
    graph->nodes[0].awaited = graph->last_work;
    for (size_t i = 0; i < graph->count; i++)
        TRY(stream_add(hStream, graph->nodes[i]));
    graph->last_work = stream_last_work(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    ENTER();
    require(mode == CU_STREAM_CAPTURE_MODE_GLOBAL && !hStream->queue.count, "not modelled");
    hStream->capturing = true;
    hStream->capture_broken = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    ENTER();
    TRY(cuGraphCreate(phGraph, 0));
    require(hStream->capturing && hStream->queue.count <= MAX_NODES, "not modelled");
    vec_for_each (work, &hStream->queue) {
        require(work->function, "a copy was captured");
        (*phGraph)->nodes[(*phGraph)->count++] = *work;
    }
    hStream->queue.count = 0;
    hStream->capturing = false;
    return hStream->capture_broken ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static CUresult node_set(CUgraphNode node, void *handle, CUcontext wanted, struct work work)
{
    ENTER_CONTEXT(current);
    CUfunction function = handle;
    CUcontext context = function->kind == HANDLE_FUNCTION ? function->module->context
                        : wanted                          ? context_home(wanted)
                                                          : current;

    TRY(function_resolve(handle, context, &work.function));
    work_take_arguments(&work);
    *(struct work *)node = work;
    return CUDA_SUCCESS;
}

static CUgraphNode node_new(CUgraph graph, const CUgraphNode *dependencies, size_t count)
{
    require(graph->count < MAX_NODES && !dependencies && !count, "nodes run in their order");
    return (CUgraphNode)&graph->nodes[graph->count++];
}

#define NODE_SET(node, source)                                                              \
    node_set(node, (source)->func ? (void *)(source)->func : (source)->kern, (source)->ctx, \
             WORK_OF(source, (source)->kernelParams))

CUresult cuGraphKernelNodeSetParams(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams)
{
    return node_set(hNode, nodeParams->func, NULL, WORK_OF(nodeParams, nodeParams->kernelParams));
}

CUresult cuGraphKernelNodeSetParams_v2(CUgraphNode hNode, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    return NODE_SET(hNode, nodeParams);
}

CUresult cuGraphNodeSetParams(CUgraphNode hNode, CUgraphNodeParams *nodeParams)
{
    require(nodeParams->type == CU_GRAPH_NODE_TYPE_KERNEL, "only kernel nodes are modelled");
    return NODE_SET(hNode, &nodeParams->kernel);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): type is a type. */
#define EXEC_SET(name, set, type)                                              \
    CUresult name(CUgraphExec hGraphExec, CUgraphNode hNode, type *nodeParams) \
    {                                                                          \
        return hGraphExec ? set(hNode, nodeParams) : CUDA_ERROR_INVALID_VALUE; \
    }
#define ADD(name, set, type)                                                                 \
    CUresult name(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies, \
                  size_t numDependencies, type *nodeParams)                                  \
    {                                                                                        \
        *phGraphNode = node_new(hGraph, dependencies, numDependencies);                      \
        return set(*phGraphNode, nodeParams);                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

EXEC_SET(cuGraphExecKernelNodeSetParams, cuGraphKernelNodeSetParams,
         const CUDA_KERNEL_NODE_PARAMS_v1)
EXEC_SET(cuGraphExecKernelNodeSetParams_v2, cuGraphKernelNodeSetParams_v2,
         const CUDA_KERNEL_NODE_PARAMS)
EXEC_SET(cuGraphExecNodeSetParams, cuGraphNodeSetParams, CUgraphNodeParams)
ADD(cuGraphAddKernelNode, cuGraphKernelNodeSetParams, const CUDA_KERNEL_NODE_PARAMS_v1)
ADD(cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2, const CUDA_KERNEL_NODE_PARAMS)
ADD(cuGraphAddNode, cuGraphNodeSetParams, CUgraphNodeParams)

CUresult cuGraphAddNode_v2(CUgraphNode *phGraphNode, CUgraph hGraph,
                           const CUgraphNode *dependencies, const CUgraphEdgeData *dependencyData,
                           size_t numDependencies, CUgraphNodeParams *nodeParams)
{
    require(!dependencyData, "edges are not modelled");
    return cuGraphAddNode(phGraphNode, hGraph, dependencies, numDependencies, nodeParams);
}
