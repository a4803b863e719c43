/* The program's executable graphs, from instantiation through updates to destruction. The driver
 * judges every call first, and its own executable graph stays ready to be launched. */
#include "checker/graphs.h"

#include <search.h>

#include "agent/agent.h"
#include "checker/graph_executable.h"
#include "checker/graph_lanes.h"
#include "checker/graph_rows.h"
#include "checker/places.h"

static void *by_handle;
static LIST_HEAD(, executable_graph) graphs;

/* Any graph's kernel may launch such a one, which it can do only from within a graph. */
static _Atomic unsigned launchable_from_device;

/* Needs the lock. */
static void unlist(struct executable_graph *graph)
{
    tdelete(graph, &by_handle, graph_compare_handles);
    LIST_REMOVE(graph, link);
}

static void free_graph(struct executable_graph *graph)
{
    if (graph->flags & CUDA_GRAPH_FROM_DEVICE)
        launchable_from_device--;
    plan_free(&graph->plan);
    race_graph_destroy(graph->order);
    free(graph);
}

static struct executable_graph *find(cu_graph_exec handle, bool takes_out)
{
    checker_lock();
    struct executable_graph **found = tfind(&handle, &by_handle, graph_compare_handles);
    struct executable_graph *graph = found ? *found : NULL;
    if (graph && takes_out)
        unlist(graph);
    checker_unlock();
    return graph;
}

/* The graph of the call's first argument with its lock, or NULL. */
static struct executable_graph *find_locked(const struct checked_call *call)
{
    struct executable_graph *graph = find(call_pointer(call, 0), false);

    if (graph)
        pthread_mutex_lock(&graph->lock);
    return graph;
}

/* For its own plan, or one with the work that an update has replaced. */
static void release(const struct executable_graph *graph, struct graph_plan *plan)
{
    struct capture_mode capture = {0};
    bool pushed = graph->context && !agent_push_context(graph->context, &capture);

    plan_release(plan, graph->ended);
    if (plan == &graph->plan && graph->ended)
        agent.driver->event_destroy(graph->ended);
    if (pushed)
        agent_pop_context(&capture);
}

static void discard(struct executable_graph *graph)
{
    if (!graph)
        return;
    release(graph, &graph->plan);
    free_graph(graph);
}

static void lose_track(struct executable_graph *graph, const char *obstacle)
{
    agent_log("graphs: %p is left to the driver: %s", (void *)graph->handle, obstacle);
    graph->is_stale = true;
    graph->obstacle = obstacle;
}

static bool make_order(struct executable_graph *graph)
{
    const struct graph_plan *plan = &graph->plan;
    struct race_edge *edges = calloc(plan->links.count, sizeof *edges);

    for (uint32_t to = 0; edges && to < plan->nodes.count; to++) {
        const struct plan_node *node = &plan->nodes.items[to];

        for (uint32_t i = node->first_link; i < node->first_link + node->link_count; i++)
            edges[i] = (struct race_edge){plan->links.items[i].from, to};
    }
    if (edges)
        race_graph_create(&graph->order, plan->nodes.count, edges, plan->links.count, NULL);
    free(edges);
    return graph->order;
}

static void adopt(cu_graph_exec handle, cu_graph source, uint64_t flags)
{
    struct executable_graph *graph = malloc(sizeof *graph);

    /* An earlier graph with this handle went with its context. */
    discard(find(handle, true));
    launchable_from_device += !!(flags & CUDA_GRAPH_FROM_DEVICE);
    if (!graph)
        return;
    *graph = (struct executable_graph){handle, .flags = flags, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (plan_describe(&graph->plan, source, flags, place_of_call()) ||
        !lanes_assign(&graph->plan) || !make_order(graph))
        lose_track(graph, "it cannot be read, or is too large");
    agent_log("graphs: %p has %zu nodes in %u lanes", (void *)handle, graph->plan.nodes.count,
              graph->plan.lane_count);
    checker_lock();
    bool listed = tsearch(graph, &by_handle, graph_compare_handles);
    if (listed)
        LIST_INSERT_HEAD(&graphs, graph, link);
    checker_unlock();
    if (!listed)
        discard(graph);
}

cu_result graph_on_instantiate(struct checked_call *call)
{
    cu_result result = call_proceed(call);
    uint64_t flags = call->variant & GRAPH_FLAGS ? call->args[2] : 0;

    if (result)
        return result;
    if (call->variant & GRAPH_FLAGS_BEHIND)
        flags = *(const uint64_t *)call_pointer(call, 2);
    adopt(*(cu_graph_exec *)call_pointer(call, 0), call_pointer(call, 1), flags);
    return result;
}

/* Updates the graph, or the child graph, that ends at the node. */
static void update(struct executable_graph *graph, uint32_t last, cu_graph source)
{
    struct graph_plan newer = {0};

    if (plan_describe(&newer, source, graph->flags, place_of_call()) ||
        !plan_exchange(&graph->plan, last, &newer))
        lose_track(graph, "an update of it cannot be followed");
    release(graph, &newer);
    plan_free(&newer);
}

typedef void graph_change(struct executable_graph *graph, const struct checked_call *call);

static cu_result change(const struct checked_call *call, graph_change *follow)
{
    struct executable_graph *graph = find_locked(call);
    cu_result result = call_proceed(call);

    if (graph && !result && !graph->is_stale)
        follow(graph, call);
    if (graph)
        pthread_mutex_unlock(&graph->lock);
    return result;
}

static struct plan_node *changed_node(struct executable_graph *graph,
                                      const struct checked_call *call)
{
    struct plan_node *node = plan_find(&graph->plan, call_pointer(call, 1));

    if (!node)
        lose_track(graph, "a node that warpbee does not know was changed");
    return node;
}

static void follow_update(struct executable_graph *graph, const struct checked_call *call)
{
    update(graph, graph->plan.nodes.count - 1, call_pointer(call, 1));
}

/* What the call for that one type of node would take. */
static void *parameters_of(struct any_node *node)
{
    switch (node->type) {
    case NODE_COPY:
        return &node->copy.layers;
    case NODE_CHILD:
        return node->child;
    case NODE_WAIT:
    case NODE_RECORD:
        return node->event;
    default:
        return &node->kernel;
    }
}

static void follow_set(struct executable_graph *graph, const struct checked_call *call)
{
    struct plan_node *node = changed_node(graph, call);
    void *parameters = call_pointer(call, 2);
    struct cu_kernel_node widened = {0};

    if (call->variant & GRAPH_ANY_NODE)
        parameters = parameters_of(parameters);
    else if (call->variant & GRAPH_OLD_KERNEL)
        parameters = memcpy(&widened, parameters, offsetof(struct cu_kernel_node, kernel));
    if (node && node->work.type == NODE_CHILD)
        update(graph, node - graph->plan.nodes.items, parameters);
    else if (node)
        node_work_set(&node->work, parameters);
}

static void follow_enable(struct executable_graph *graph, const struct checked_call *call)
{
    struct plan_node *node = changed_node(graph, call);

    if (node)
        node->is_disabled = !call_u32(call, 2);
}

cu_result graph_on_update(struct checked_call *call)
{
    return change(call, follow_update);
}

cu_result graph_on_set(struct checked_call *call)
{
    return change(call, follow_set);
}

cu_result graph_on_enable(struct checked_call *call)
{
    return change(call, follow_enable);
}

static void follow_upload(struct executable_graph *graph, const struct checked_call *call)
{
    struct destination destination;

    if (streams_locate(call_pointer(call, 1), call->variant, &destination))
        graph_follow(graph, &destination);
}

cu_result graph_on_upload(struct checked_call *call)
{
    return change(call, follow_upload);
}

cu_result graph_on_launch(struct checked_call *call)
{
    struct destination destination;

    if (!streams_locate(call_pointer(call, 1), call->variant, &destination))
        return call_proceed(call);
    struct executable_graph unseen = {.obstacle = "warpbee did not see its instantiation"};
    struct executable_graph *graph = find_locked(call);

    if (graph && !graph->obstacle && launchable_from_device)
        graph->obstacle = "the process has a graph that the GPU can launch";
    cu_result result = graph_launch(graph ? graph : &unseen, call, &destination);

    if (graph)
        pthread_mutex_unlock(&graph->lock);
    return result;
}

/* Its record goes first, since another thread may get the handle at once. */
cu_result graph_on_destroy_executable(struct checked_call *call)
{
    discard(find(call_pointer(call, 0), true));
    return call_proceed(call);
}

void graphs_forget_context(cu_context context)
{
    if (!context)
        return;
    for (struct executable_graph *graph = LIST_FIRST(&graphs), *next; graph; graph = next) {
        next = LIST_NEXT(graph, link);
        if (graph->context == context || graph->primary == context) {
            unlist(graph);
            free_graph(graph);
        }
    }
    lanes_forget_context(context);
}
