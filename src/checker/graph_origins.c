#include "checker/graph_origins.h"

#include <search.h>

#include "agent/agent.h"
#include "checker/graph_rows.h"
#include "checker/graphs.h"
#include "checker/places.h"
#include "checker/stream_api.h"

static void *origins;

struct node_origin node_origin_find(cu_node node)
{
    checker_lock();
    struct node_origin **found = tfind(&node, &origins, graph_compare_handles);
    struct node_origin origin = found ? **found : (struct node_origin){0};
    checker_unlock();
    return origin;
}

static void forget(cu_node node)
{
    checker_lock();
    struct node_origin **found = tfind(&node, &origins, graph_compare_handles);
    struct node_origin *origin = found ? *found : NULL;
    if (origin)
        tdelete(origin, &origins, graph_compare_handles);
    checker_unlock();
    free(origin);
}

/* Without memory, the node is named by its instantiation. */
static void keep(struct node_origin origin)
{
    struct node_origin *kept = malloc(sizeof *kept);

    forget(origin.node);
    if (!kept)
        return;
    *kept = origin;
    checker_lock();
    struct node_origin **found = tsearch(kept, &origins, graph_compare_handles);
    bool is_kept = found && *found == kept;
    checker_unlock();
    if (!is_kept)
        free(kept);
}

static cu_graph child_of(cu_node node)
{
    cu_graph child;
    unsigned type;

    return !node || graph_driver.get_type(node, &type) || type != NODE_CHILD ||
                   graph_driver.get_child(node, &child)
               ? NULL
               : child;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited. */
static void inherit(cu_graph clone, cu_graph original, unsigned depth)
{
    node_list nodes = {0}, copies = {0};

    if (clone && original && clone != original && depth < MAX_GRAPH_DEPTH &&
        !graph_list_nodes(original, &nodes))
        graph_list_nodes(clone, &copies);
    for (size_t i = 0; nodes.count == copies.count && i < nodes.count; i++) {
        struct node_origin origin = node_origin_find(nodes.items[i]);

        /* The driver promises an answer only for what cuGraphClone itself made. */
        if (graph_driver.find_in_clone(&origin.node, nodes.items[i], clone))
            origin.node = copies.items[i];
        keep(origin);
        inherit(child_of(origin.node), child_of(nodes.items[i]), depth + 1);
    }
    vec_free(&nodes);
    vec_free(&copies);
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is limited. */
static void forget_all(cu_graph graph, unsigned depth)
{
    node_list nodes = {0};

    if (graph && depth < MAX_GRAPH_DEPTH)
        graph_list_nodes(graph, &nodes);
    vec_for_each (node, &nodes) {
        forget_all(child_of(*node), depth + 1);
        forget(*node);
    }
    vec_free(&nodes);
}

static cu_context context_of(cu_stream stream)
{
    cu_context context;
    cu_result result = cu_stream_is_default(stream)
                           ? agent.driver->context_get_current(&context)
                           : agent.driver->stream_get_context(stream, &context);

    return result ? NULL : context;
}

void graphs_note_capture(cu_stream stream, unsigned variant, uint32_t place)
{
    const cu_node *newest;
    const struct CUgraphEdgeData_st *edges;
    unsigned status;
    uint64_t capture;
    size_t count;

    if (!stream && variant & CALL_PER_THREAD)
        stream = CUDA_THREADS_STREAM;
    if (!stream || stream == CUDA_LEGACY_STREAM)
        return;
    /* First, since the list of nodes lasts only until the next call on the stream. */
    cu_context context = context_of(stream);

    if (graph_driver.get_capture(stream, &status, &capture, NULL, &newest, &edges, &count) ||
        status != GRAPH_CAPTURE_ACTIVE)
        return;
    /* A call that made no node leaves an earlier one the newest. */
    for (size_t i = 0; i < count; i++) {
        struct node_origin known = node_origin_find(newest[i]);

        if (!known.context || known.capture != capture)
            keep((struct node_origin){newest[i], place, context, capture});
    }
}

cu_result graph_on_add(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (result)
        return result;
    cu_node node = *(cu_node *)call_pointer(call, 0);
    cu_graph child = child_of(node);

    keep((struct node_origin){node, .place = place_of_call()});
    if (child) {
        void *last = call_pointer(call, call->variant & GRAPH_WITH_EDGES ? 5 : 4);

        inherit(child, call->variant & GRAPH_ANY_NODE ? ((struct any_node *)last)->child : last, 0);
    }
    return result;
}

cu_result graph_on_clone(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result)
        inherit(*(cu_graph *)call_pointer(call, 0), call_pointer(call, 1), 0);
    return result;
}

cu_result graph_on_destroy(struct checked_call *call)
{
    forget_all(call_pointer(call, 0), 0);
    return call_proceed(call);
}

cu_result graph_on_destroy_node(struct checked_call *call)
{
    forget_all(child_of(call_pointer(call, 0)), 0);
    forget(call_pointer(call, 0));
    return call_proceed(call);
}
