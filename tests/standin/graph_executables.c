/* Executable graphs. A launch puts the nodes into its stream, one after another. */
#include "standin/graphs.h"

/* NOLINTBEGIN(misc-no-recursion): graphs have no cycles, and child graphs form a tree. */
static void give_grid_ids(CUgraph graph)
{
    vec_for_each (node, &graph->nodes) {
        CUfunction function = (*node)->content.launch.function;

        if (function)
            (*node)->grid_id = ++function->module->context->last_grid_id;
        else if (node_child(*node))
            give_grid_ids(node_child(*node));
    }
}

static CUgraphNode find_node(CUgraph graph, CUgraphNode original)
{
    vec_for_each (node, &graph->nodes) {
        CUgraphNode inner = node_child(*node) ? find_node(node_child(*node), original) : NULL;

        if (inner || *node == original || (*node)->original == original)
            return inner ? inner : *node;
    }
    return NULL;
}

static CUresult run_graph(CUgraph graph, CUstream stream);

static CUresult run_node(CUgraphNode node, CUstream stream)
{
    const CUgraphNodeParams *parameters = &node->content.parameters;
    struct work launch = node->content.launch;

    launch.grid_id = node->grid_id;
    switch (node->is_disabled ? CU_GRAPH_NODE_TYPE_EMPTY : parameters->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return stream_add(stream, launch);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return stream_add(stream, work_of_copy(&parameters->memcpy.copyParams));
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return fill_enqueue((const CUDA_MEMSET_NODE_PARAMS *)&parameters->memset, stream);
    case CU_GRAPH_NODE_TYPE_HOST:
        return cuLaunchHostFunc(stream, parameters->host.fn, parameters->host.userData);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        return run_graph(node_child(node), stream);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        return cuStreamWaitEvent(stream, parameters->eventWait.event, 0);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return cuEventRecord(parameters->eventRecord.event, stream);
    default:
        return CUDA_SUCCESS;
    }
}

static CUresult run_after_others(CUgraphNode node, CUstream stream, uint64_t visit)
{
    if (node->last_visit == visit)
        return CUDA_SUCCESS;
    node->last_visit = visit;
    vec_for_each (edge, &node->after)
        TRY(run_after_others(edge->node, stream, visit));
    return run_node(node, stream);
}

static CUresult run_graph(CUgraph graph, CUstream stream)
{
    static uint64_t visits;
    uint64_t visit = ++visits;

    vec_for_each (node, &graph->nodes)
        TRY(run_after_others(*node, stream, visit));
    return CUDA_SUCCESS;
}

static bool is_sink(CUgraphNode node)
{
    vec_for_each (other, &node->graph->nodes)
        vec_for_each (edge, &(*other)->after)
            if (edge->node == node)
                return false;
    return true;
}

static bool match_graphs(CUgraph graph, CUgraph newer, bool takes);

/* Nodes are paired from the sinks up, by the order of their edges. */
static bool match_nodes(CUgraphNode node, CUgraphNode newer, bool takes)
{
    if (node->content.parameters.type != newer->content.parameters.type ||
        node->after.count != newer->after.count)
        return false;
    for (size_t i = 0; i < node->after.count; i++)
        if (!match_nodes(node->after.items[i].node, newer->after.items[i].node, takes))
            return false;
    if (node_child(node))
        return match_graphs(node_child(node), node_child(newer), takes);
    if (takes)
        node->content = newer->content;
    return true;
}

static bool match_graphs(CUgraph graph, CUgraph newer, bool takes)
{
    size_t count = graph->nodes.count, other = 0;

    if (count != newer->nodes.count)
        return false;
    vec_for_each (node, &graph->nodes) {
        if (!is_sink(*node))
            continue;
        while (other < count && !is_sink(newer->nodes.items[other]))
            other++;
        if (other == count || !match_nodes(*node, newer->nodes.items[other++], takes))
            return false;
    }
    if (takes) {
        graph_release_objects(graph);
        graph_share_objects(graph, newer);
    }
    return true;
}
/* NOLINTEND(misc-no-recursion) */

static bool update(CUgraph graph, CUgraph newer)
{
    return match_graphs(graph, newer, false) && match_graphs(graph, newer, true);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    ENTER_CONTEXT(context);
    if (!graph_is_alive(hGraph) || flags >= 2 * CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)
        return CUDA_ERROR_INVALID_VALUE;
    *phGraphExec = (CUgraphExec)graph_copy(hGraph);
    give_grid_ids((CUgraph)*phGraphExec);
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *phGraphExec, CUgraph hGraph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *instantiateParams)
{
    return cuGraphInstantiateWithFlags(phGraphExec, hGraph, instantiateParams->flags);
}

CUresult cuGraphInstantiate_v2(CUgraphExec *phGraphExec, CUgraph hGraph, CUgraphNode *phErrorNode,
                               char *logBuffer, size_t bufferSize)
{
    if (phErrorNode)
        *phErrorNode = NULL;
    if (bufferSize)
        *logBuffer = '\0';
    return cuGraphInstantiateWithFlags(phGraphExec, hGraph, 0);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return cuGraphDestroy((CUgraph)hGraphExec);
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream)
{
    CUgraph graph = (CUgraph)hGraphExec;

    ENTER();
    TRY(stream_resolve(&hStream));
    if (!graph_is_alive(graph))
        return CUDA_ERROR_INVALID_VALUE;
    hStream->capture_broken |= hStream->capturing;
    if (hStream->capturing)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return stream_add(hStream, (struct work){.awaited = graph->last_work});
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    CUgraph graph = (CUgraph)hGraphExec;

    ENTER();
    TRY(stream_resolve(&hStream));
    TRY(cuGraphUpload(hGraphExec, hStream));
    TRY(run_graph(graph, hStream));
    graph->last_work = stream_last_work(hStream);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate_v2(CUgraphExec hGraphExec, CUgraph hGraph,
                              CUgraphExecUpdateResultInfo *resultInfo)
{
    ENTER();
    bool updated = update((CUgraph)hGraphExec, hGraph);

    *resultInfo = (CUgraphExecUpdateResultInfo){
        .result =
            updated ? CU_GRAPH_EXEC_UPDATE_SUCCESS : CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED};
    return updated ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

CUresult cuGraphExecNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                  CUgraphNodeParams *nodeParams)
{
    ENTER();
    CUgraphNode node = hGraphExec ? find_node((CUgraph)hGraphExec, hNode) : NULL;

    if (node && node_child(node) && nodeParams->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return update(node_child(node), nodeParams->graph.graph) ? CUDA_SUCCESS
                                                                 : CUDA_ERROR_INVALID_VALUE;
    return node ? cuGraphNodeSetParams(node, nodeParams) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned isEnabled)
{
    ENTER();
    CUgraphNode node = find_node((CUgraph)hGraphExec, hNode);

    if (!node || node->content.parameters.type > CU_GRAPH_NODE_TYPE_MEMSET)
        return CUDA_ERROR_INVALID_VALUE;
    node->is_disabled = !isEnabled;
    return CUDA_SUCCESS;
}
