/* What one node does: all that an update of its executable graph may replace. */
#pragma once

#include "checker/copies.h"
#include "checker/graph_kernel.h"

struct node_work {
    unsigned type; /* NODE_*; a child graph has NODE_EMPTY before its nodes and NODE_CHILD after */
    uint32_t place;
    cu_context context;   /* NULL if unknown */
    const char *obstacle; /* to a replay, or NULL */
    bool is_unknown;      /* not even its type says what it does */
    union {
        struct node_kernel kernel;
        struct cu_layers copy;
        struct node_memset memset;
        struct node_host host;
        cu_event event;
        struct {
            uint64_t start, size;
        } memory;
        cu_graph keeper; /* of a child's user objects, or NULL */
    };
    /* A graph of this copy or memset alone. Unlike a stream's copy, it reads pageable memory only
     * when it runs, and never makes the caller wait. */
    cu_graph_exec alone;
};

/* For any node but a child graph. `place` serves where the node's own is unknown. */
struct node_work node_work_read(cu_node node, unsigned type, uint64_t flags, uint32_t place);

/* Takes what the cuGraphExec*SetParams for its type took. */
void node_work_set(struct node_work *work, const void *parameters);

/* Exchanges the two, except for what has been prepared and still fits. */
void node_work_exchange(struct node_work *work, struct node_work *newer);

/* Does all that can fail ahead of a replay, and returns its obstacle or NULL. The context is
 * current. */
const char *node_work_prepare(struct node_work *work, cu_context context, cu_device device);

static inline bool node_work_transfers(const struct node_work *work)
{
    return !work->is_unknown && (work->type == NODE_COPY || work->type == NODE_MEMSET);
}

struct transfer node_work_transfer(const struct node_work *work);

/* Gives back the driver's objects; `ended` follows the work's last replay, or is NULL. */
void node_work_release(struct node_work *work, cu_event ended);
/* Only its memory. */
void node_work_free(struct node_work *work);
