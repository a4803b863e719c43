/* Launching an executable graph. All kernels of the driver's own launch share one launch id, so
 * where that changes nothing else, the nodes are replayed as calls of their own. */
#include "agent/agent.h"
#include "checker/footprints.h"
#include "checker/graph_executable.h"
#include "checker/graph_lanes.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/stream_signals.h"

/* A kernel takes three places in a queue of about 1,000. */
enum { LONGEST_HELD_REPLAY = 128 };

static const char no_resources[] = "there were no streams, events or memory for a replay";

static bool make_event(cu_event *event)
{
    cu_event made;

    if (!*event && !agent.driver->event_create(&made, CUDA_EVENT_NO_TIMING))
        *event = made;
    return *event;
}

static const char *prepare(struct executable_graph *graph, const struct destination *destination)
{
    cu_context context = destination->scope;
    const char *obstacle = NULL;

    vec_for_each (node, &graph->plan.nodes)
        if (node->work.obstacle)
            return node->work.obstacle;
    if (graph->context && graph->context != context)
        return "it is launched in more than one context";
    checker_lock();
    graph->context = context;
    graph->primary = destination->context;
    bool may_be_held = signals_have_open_wait();
    checker_unlock();
    /* The calling thread may be the one to end that wait, so it must not meet a full queue. */
    if (may_be_held && graph->plan.nodes.count > LONGEST_HELD_REPLAY)
        return "it is long, and was launched while a stream waited for a value";
    vec_for_each (node, &graph->plan.nodes) {
        if (node->is_awaited && !make_event(&node->done))
            return no_resources;
        if (!node->is_disabled)
            obstacle = node_work_prepare(&node->work, context, destination->device);
        if (obstacle)
            return obstacle;
    }
    return make_event(&graph->ended) ? NULL : no_resources;
}

static cu_result run_node(struct graph_steps *steps, size_t index, cu_stream stream)
{
    const struct node_work *work = &steps->graph->plan.nodes.items[index].work;
    struct destination lane = *steps->destination;

    if (stream != lane.stream) {
        lane.stream = stream;
        lane.kind = RACE_NON_BLOCKING;
    }
    switch (work->type) {
    case NODE_KERNEL:
        return node_kernel_launch(&work->kernel, &lane, graph_steps_take(steps, index));
    case NODE_COPY:
    case NODE_MEMSET:
        return agent.driver->graph_launch(work->alone, stream);
    case NODE_HOST:
        return host_function_launch(stream, work->host.function, work->host.data,
                                    graph_steps_take(steps, index));
    case NODE_WAIT:
        return agent.driver->stream_wait_event(stream, work->event, 0);
    case NODE_RECORD:
        return agent.driver->event_record(work->event, stream);
    default:
        return CUDA_OK;
    }
}

static cu_result await_predecessors(const struct graph_plan *plan, const struct plan_node *node,
                                    cu_stream stream)
{
    cu_result result = CUDA_OK;

    for (uint32_t i = 0; !result && i < node->link_count; i++) {
        const struct plan_link *link = &plan->links.items[node->first_link + i];

        if (link->needs_wait)
            result = agent.driver->stream_wait_event(stream, plan->nodes.items[link->from].done, 0);
    }
    return result;
}

/* After a failure no more work is queued, but the lanes still join the program's stream. */
static cu_result replay(struct graph_steps *steps, const struct lanes *lanes)
{
    const struct executable_graph *graph = steps->graph;
    cu_result result = agent.driver->stream_wait_event(lanes->streams[0], graph->ended, 0), last;
    size_t launched = 0;

    for (size_t i = 0; i < graph->plan.nodes.count; i++) {
        const struct plan_node *node = &graph->plan.nodes.items[i];
        cu_stream stream = lanes->streams[node->lane];

        last = await_predecessors(&graph->plan, node, stream);
        result = result ? result : last;
        if (!result && !node->is_disabled)
            result = run_node(steps, i, stream);
        launched += !result;
        last = node->is_awaited ? agent.driver->event_record(node->done, stream) : CUDA_OK;
        result = result ? result : last;
    }
    last = agent.driver->event_record(graph->ended, lanes->streams[0]);
    graph_steps_close(steps, launched);
    if (result) {
        const char *error = driver_error_name(agent.driver, result);

        agent_log("graphs: a replay failed after %zu nodes: %s", launched, error);
        publish_unchecked(1, "launches of a graph that failed midway with %s", error);
    } else if (graph->plan.has_launch_order) {
        publish_unchecked(1, "launches of a graph whose launch-order edges count as full ones");
    }
    return result ? result : last;
}

/* Leaves an obstacle in the graph if nothing has been queued. */
static cu_result try_replay(struct graph_steps steps)
{
    struct executable_graph *graph = steps.graph;
    cu_result result = CUDA_OK;

    graph->obstacle = prepare(graph, steps.destination);
    if (graph->obstacle)
        return result;
    struct lanes *lanes = lanes_claim(steps.destination, graph->plan.lane_count);

    steps.is_replay = true;
    if (lanes && graph_steps_open(&steps))
        result = replay(&steps, lanes);
    else
        graph->obstacle = no_resources;
    if (lanes)
        lanes_give_back(lanes);
    return result;
}

/* Whether its steps say all that the graph does. */
static bool is_told_in_full(const struct executable_graph *graph)
{
    vec_for_each (node, &graph->plan.nodes) {
        unsigned type = node->work.type;

        if (node->work.is_unknown || type == NODE_CONDITIONAL ||
            (!node->is_disabled && (type == NODE_KERNEL || type == NODE_HOST)))
            return false;
    }
    return !graph->is_stale;
}

static cu_result launch_whole(struct graph_steps steps, const struct checked_call *call)
{
    const struct executable_graph *graph = steps.graph;

    if (graph->ended)
        agent.driver->stream_wait_event(steps.destination->stream, graph->ended, 0);
    steps.place = place_of_call();
    bool opened = graph->order && graph_steps_open(&steps);
    cu_result result = footprints_launch_graph(call, steps.destination, steps.of_kernels);

    if (opened)
        graph_steps_close(&steps, result ? 0 : graph->plan.nodes.count);
    if (!result && !(opened && is_told_in_full(graph)))
        publish_unchecked(1, "launches of a graph that was not checked node by node, since %s",
                          graph->obstacle);
    return result;
}

static void skip_node(void *data, uint32_t node, struct race_timeline *timeline)
{
    (void)data;
    (void)node;
    (void)timeline;
}

void graph_follow(struct executable_graph *graph, const struct destination *destination)
{
    if (graph->ended)
        agent.driver->stream_wait_event(destination->stream, graph->ended, 0);
    checker_lock();
    struct race_stream *stream = streams_get(destination);
    if (stream && graph->order)
        race_graph_visit(checker.order, graph->order, stream, &thread_self()->timeline, skip_node,
                         NULL);
    checker_unlock();
}

cu_result graph_launch(struct executable_graph *graph, const struct checked_call *call,
                       const struct destination *destination)
{
    struct graph_steps steps = {graph, destination, .call = call->name};
    struct capture_mode capture = {0};
    bool pushed = !agent_push_context(destination->scope, &capture);
    cu_result result = CUDA_OK;

    if (!graph->obstacle) {
        if (pushed)
            result = try_replay(steps);
        else
            graph->obstacle = "its stream's context cannot be entered";
        if (graph->obstacle)
            agent_log("graphs: %p is left to the driver: %s", (void *)graph->handle,
                      graph->obstacle);
    }
    if (graph->obstacle)
        result = launch_whole(steps, call);
    if (pushed)
        agent_pop_context(&capture);
    return result;
}
