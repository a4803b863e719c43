/* Building, cloning and asking about graphs. */
#include "standin/graphs.h"

static CUgraph graphs;

bool graph_is_alive(CUgraph graph)
{
    CUgraph other = graphs;

    while (other && other != graph)
        other = other->next;
    return other;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    ENTER();
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    *phGraph = calloc(1, sizeof **phGraph);
    require(*phGraph, "out of memory");
    (*phGraph)->next = graphs;
    graphs = *phGraph;
    return CUDA_SUCCESS;
}

CUgraph node_child(CUgraphNode node)
{
    const CUgraphNodeParams *parameters = &node->content.parameters;

    return parameters->type == CU_GRAPH_NODE_TYPE_GRAPH ? parameters->graph.graph : NULL;
}

static CUgraphNode node_new(CUgraph graph)
{
    CUgraphNode node = calloc(1, sizeof *node);

    require(node && vec_push(&graph->nodes, node), "out of memory");
    node->graph = graph;
    node->content.parameters.type = CU_GRAPH_NODE_TYPE_EMPTY;
    node->content.attributes[CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP].memSyncDomainMap.remote = 1;
    return node;
}

static size_t index_of(CUgraphNode node)
{
    size_t index = node->graph->nodes.count - 1;

    while (node->graph->nodes.items[index] != node)
        index--;
    return index;
}

/* NOLINTBEGIN(misc-no-recursion): child graphs are copies, so they form a tree. */
CUresult cuGraphDestroyNode(CUgraphNode hNode)
{
    ENTER();
    if (!hNode)
        return CUDA_ERROR_INVALID_VALUE;
    vec_remove(&hNode->graph->nodes, index_of(hNode));
    vec_for_each (other, &hNode->graph->nodes)
        for (size_t i = (*other)->after.count; i--;)
            if ((*other)->after.items[i].node == hNode)
                vec_remove(&(*other)->after, i);
    if (node_child(hNode))
        cuGraphDestroy(node_child(hNode));
    vec_free(&hNode->after);
    free(hNode);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    CUgraph *place = &graphs;

    ENTER();
    if (!graph_is_alive(hGraph))
        return CUDA_ERROR_INVALID_VALUE;
    while (*place != hGraph)
        place = &(*place)->next;
    *place = hGraph->next;
    while (hGraph->nodes.count)
        cuGraphDestroyNode(hGraph->nodes.items[hGraph->nodes.count - 1]);
    graph_release_objects(hGraph);
    vec_free(&hGraph->nodes);
    free(hGraph);
    return CUDA_SUCCESS;
}

CUgraph graph_copy(CUgraph original)
{
    CUgraph copy = NULL;

    require(!cuGraphCreate(&copy, 0), "the driver is down");
    graph_share_objects(copy, original);
    vec_for_each (from, &original->nodes) {
        CUgraphNode node = node_new(copy);

        node->original = *from;
        node->content = (*from)->content;
        if (node_child(node))
            node->content.parameters.graph.graph = graph_copy(node_child(node));
    }
    vec_for_each (node, &copy->nodes)
        vec_for_each (edge, &(*node)->original->after)
            require(
                vec_push(&(*node)->after,
                         (struct dependency){copy->nodes.items[index_of(edge->node)], edge->data}),
                "out of memory");
    return copy;
}

bool graph_has(CUgraph graph, CUgraphNodeType type)
{
    vec_for_each (node, &graph->nodes)
        if ((*node)->content.parameters.type == type ||
            (node_child(*node) && graph_has(node_child(*node), type)))
            return true;
    return false;
}
/* NOLINTEND(misc-no-recursion) */

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph)
{
    ENTER();
    if (!graph_is_alive(originalGraph))
        return CUDA_ERROR_INVALID_VALUE;
    if (graph_has(originalGraph, CU_GRAPH_NODE_TYPE_MEM_ALLOC) ||
        graph_has(originalGraph, CU_GRAPH_NODE_TYPE_MEM_FREE) ||
        graph_has(originalGraph, CU_GRAPH_NODE_TYPE_CONDITIONAL))
        return CUDA_ERROR_NOT_SUPPORTED;
    *phGraphClone = graph_copy(originalGraph);
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeFindInClone(CUgraphNode *phNode, CUgraphNode hOriginalNode,
                                CUgraph hClonedGraph)
{
    ENTER();
    vec_for_each (node, &hClonedGraph->nodes) {
        if ((*node)->original == hOriginalNode) {
            *phNode = *node;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddDependencies_v2(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    ENTER();
    for (size_t i = 0; i < numDependencies; i++) {
        struct dependency edge = {from[i], edgeData ? edgeData[i] : (CUgraphEdgeData){0}};

        require(from[i]->graph == hGraph && to[i]->graph == hGraph, "a node is another graph's");
        require(vec_push(&to[i]->after, edge), "out of memory");
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphAddNode_v2(CUgraphNode *phGraphNode, CUgraph hGraph,
                           const CUgraphNode *dependencies, const CUgraphEdgeData *dependencyData,
                           size_t numDependencies, CUgraphNodeParams *nodeParams)
{
    ENTER();
    if (!graph_is_alive(hGraph))
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphNode node = node_new(hGraph);
    CUresult result = node_set(node, nodeParams);

    for (size_t i = 0; !result && i < numDependencies; i++)
        result = cuGraphAddDependencies_v2(hGraph, &dependencies[i], &node,
                                           dependencyData ? &dependencyData[i] : NULL, 1);
    if (result)
        cuGraphDestroyNode(node);
    else
        *phGraphNode = node;
    return result;
}

CUresult cuGraphAddNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                        size_t numDependencies, CUgraphNodeParams *nodeParams)
{
    return cuGraphAddNode_v2(phGraphNode, hGraph, dependencies, NULL, numDependencies, nodeParams);
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    ENTER();
    if (!graph_is_alive(hGraph) || (nodes && !*numNodes))
        return CUDA_ERROR_INVALID_VALUE;
    *numNodes = nodes ? min_u64(*numNodes, hGraph->nodes.count) : hGraph->nodes.count;
    for (size_t i = 0; nodes && i < *numNodes; i++)
        nodes[i] = hGraph->nodes.items[i];
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetDependencies_v2(CUgraphNode hNode, CUgraphNode *dependencies,
                                       CUgraphEdgeData *edgeData, size_t *numDependencies)
{
    ENTER();
    size_t count = hNode->after.count;

    *numDependencies = dependencies ? min_u64(*numDependencies, count) : count;
    for (size_t i = 0; dependencies && i < *numDependencies; i++) {
        dependencies[i] = hNode->after.items[i].node;
        if (edgeData)
            edgeData[i] = hNode->after.items[i].data;
        else if (hNode->after.items[i].data.from_port || hNode->after.items[i].data.type)
            return CUDA_ERROR_LOSSY_QUERY;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    ENTER();
    *type = hNode->content.parameters.type;
    return CUDA_SUCCESS;
}
