/* The driver's functions for graphs: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

enum {
    GRAPH_ANY_NODE = CALL_OWN_VARIANT,          /* it takes a struct any_node */
    GRAPH_WITH_EDGES = CALL_OWN_VARIANT << 1,   /* and the edges' data before it */
    GRAPH_FLAGS = CALL_OWN_VARIANT << 2,        /* the third argument is the flags */
    GRAPH_FLAGS_BEHIND = CALL_OWN_VARIANT << 3, /* or points to them */
    GRAPH_OLD_KERNEL = CALL_OWN_VARIANT << 4,   /* version 1 of struct cu_kernel_node */
};

call_handler graph_on_add, graph_on_clone, graph_on_destroy, graph_on_destroy_node,
    graph_on_retain_object, graph_on_instantiate, graph_on_update, graph_on_set, graph_on_enable,
    graph_on_upload, graph_on_launch, graph_on_destroy_executable;

#define GRAPH_ROWS(X)                                                              \
    X(cuGraphAddKernelNode, graph_on_add, 0)                                       \
    X(cuGraphAddKernelNode_v2, graph_on_add, 0)                                    \
    X(cuGraphAddMemcpyNode, graph_on_add, 0)                                       \
    X(cuGraphAddMemsetNode, graph_on_add, 0)                                       \
    X(cuGraphAddHostNode, graph_on_add, 0)                                         \
    X(cuGraphAddChildGraphNode, graph_on_add, 0)                                   \
    X(cuGraphAddMemAllocNode, graph_on_add, 0)                                     \
    X(cuGraphAddMemFreeNode, graph_on_add, 0)                                      \
    X(cuGraphAddNode, graph_on_add, GRAPH_ANY_NODE)                                \
    X(cuGraphAddNode_v2, graph_on_add, GRAPH_ANY_NODE | GRAPH_WITH_EDGES)          \
    X(cuGraphClone, graph_on_clone, 0)                                             \
    X(cuGraphDestroy, graph_on_destroy, 0)                                         \
    X(cuGraphDestroyNode, graph_on_destroy_node, 0)                                \
    X(cuGraphRetainUserObject, graph_on_retain_object, 0)                          \
    X(cuGraphInstantiate, graph_on_instantiate, 0)                                 \
    X(cuGraphInstantiate_v2, graph_on_instantiate, 0)                              \
    X(cuGraphInstantiateWithFlags, graph_on_instantiate, GRAPH_FLAGS)              \
    X(cuGraphInstantiateWithParams, graph_on_instantiate, GRAPH_FLAGS_BEHIND)      \
    X(cuGraphInstantiateWithParams_ptsz, graph_on_instantiate, GRAPH_FLAGS_BEHIND) \
    X(cuGraphExecUpdate, graph_on_update, 0)                                       \
    X(cuGraphExecUpdate_v2, graph_on_update, 0)                                    \
    X(cuGraphExecKernelNodeSetParams, graph_on_set, GRAPH_OLD_KERNEL)              \
    X(cuGraphExecKernelNodeSetParams_v2, graph_on_set, 0)                          \
    X(cuGraphExecMemcpyNodeSetParams, graph_on_set, 0)                             \
    X(cuGraphExecMemsetNodeSetParams, graph_on_set, 0)                             \
    X(cuGraphExecHostNodeSetParams, graph_on_set, 0)                               \
    X(cuGraphExecChildGraphNodeSetParams, graph_on_set, 0)                         \
    X(cuGraphExecEventRecordNodeSetEvent, graph_on_set, 0)                         \
    X(cuGraphExecEventWaitNodeSetEvent, graph_on_set, 0)                           \
    X(cuGraphExecNodeSetParams, graph_on_set, GRAPH_ANY_NODE)                      \
    X(cuGraphNodeSetEnabled, graph_on_enable, 0)                                   \
    X(cuGraphUpload, graph_on_upload, 0)                                           \
    X(cuGraphUpload_ptsz, graph_on_upload, CALL_PER_THREAD)                        \
    X(cuGraphLaunch, graph_on_launch, 0)                                           \
    X(cuGraphLaunch_ptsz, graph_on_launch, CALL_PER_THREAD)                        \
    X(cuGraphExecDestroy, graph_on_destroy_executable, 0)
