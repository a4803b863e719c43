/* The stand-in's graphs. An executable graph is a clone. */
#pragma once

#include "standin/standin.h"

enum { MAX_NODE_ARGUMENTS = 32, NODE_ATTRIBUTES = 17 };

struct dependency {
    CUgraphNode node;
    CUgraphEdgeData data;
};

/* What an update replaces. */
struct node_content {
    CUgraphNodeParams parameters; /* a child graph in them is the node's own */
    struct work launch;
    size_t buffer_bytes; /* if the kernel's parameters came as one buffer */
    CUlaunchAttributeValue attributes[NODE_ATTRIBUTES];
};

struct CUgraphNode_st {
    CUgraph graph;
    CUgraphNode original; /* in a clone */
    VEC(struct dependency) after;
    struct node_content content;
    void *arguments[MAX_NODE_ARGUMENTS]; /* lent by the getter */
    uint64_t grid_id, last_visit;
    bool is_disabled;
};

struct CUgraph_st {
    VEC(CUgraphNode) nodes;
    VEC(CUuserObject) objects; /* once for each reference */
    CUgraph next;              /* of all that are alive */
    CUstream capturer;
    uint64_t capture_id;
    uint64_t last_work; /* of its last launch, which the next one waits for */
};

bool graph_is_alive(CUgraph graph);
CUgraph graph_copy(CUgraph original);
void graph_share_objects(CUgraph to, CUgraph from);
void graph_release_objects(CUgraph graph);
bool graph_has(CUgraph graph, CUgraphNodeType type);

/* The node's child graph, or NULL. */
CUgraph node_child(CUgraphNode node);
CUresult node_set(CUgraphNode node, CUgraphNodeParams *parameters);
/* Checks and packs a launch as the node's own. */
CUresult node_set_kernel(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v3 *kernel);
