/* An executable graph as one flat list of nodes, each after its predecessors. A graph, and each
 * child graph in it, begins with an empty node and ends with a node of type NODE_CHILD. */
#pragma once

#include "checker/graph_work.h"

struct plan_node {
    cu_node handle;                  /* in the graph that was instantiated, or NULL */
    uint32_t number;                 /* for the report */
    uint32_t first_link, link_count; /* its predecessors, in the driver's order */
    bool is_disabled;
    struct node_work work;

    uint8_t lane;
    bool is_awaited; /* from another lane */
    cu_event done;   /* if so, from the first replay on */
};

struct plan_link {
    uint32_t from;
    bool needs_wait; /* the lanes do not give this order by themselves */
};

/* Zeroed, it is empty. */
struct graph_plan {
    VEC(struct plan_node) nodes;
    VEC(struct plan_link) links;
    void *by_handle;
    unsigned lane_count;
    bool has_launch_order; /* an edge that waits only for a kernel's start */
};

/* None of these may have the lock, except plan_free. */

/* `flags` are the instantiation's, and `place` serves for nodes that have none. A plan that failed
 * must be released and freed too. */
cu_result plan_describe(struct graph_plan *plan, cu_graph graph, uint64_t flags, uint32_t place);

struct plan_node *plan_find(const struct graph_plan *plan, cu_node handle);

/* Exchanges the work of `newer` with that of the graph which ends at the node `last`, pairing nodes
 * as cuGraphExecUpdate does. False, with nothing changed, if their shapes differ. */
bool plan_exchange(struct graph_plan *plan, uint32_t last, struct graph_plan *newer);

/* As node_work_release and node_work_free. */
void plan_release(struct graph_plan *plan, cu_event ended);
void plan_free(struct graph_plan *plan);
