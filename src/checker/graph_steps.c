/* A graph's launch, as the engine sees it. */
#include "checker/allocations.h"
#include "checker/footprints.h"
#include "checker/graph_executable.h"
#include "checker/holds.h"
#include "checker/stream_signals.h"

static struct note completed(const struct graph_steps *steps, struct note note)
{
    note.call = steps->call;
    streams_describe(steps->destination, &note);
    return note;
}

static struct race_step *open_step(const struct graph_steps *steps, struct race_timeline *timeline,
                                   struct note note)
{
    struct race_origin origin = {.device = steps->destination->device,
                                 .looks_back = steps->looks_back};

    note = completed(steps, note);
    origin.tag = note_keep(&note);
    origin.place = note.place;
    if (note.action == ACTION_HOST_FUNCTION)
        origin.device = RACE_HOST;
    return race_step_open(checker.order, timeline, origin);
}

static void pass_event(const struct node_work *work, struct race_clock *clock)
{
    struct race_event *event = events_get(work->event);

    if (!event)
        return;
    if (work->type == NODE_WAIT) {
        race_order_join(checker.order, clock, &event->clock, RACE_GUARANTEED);
    } else {
        event->clock.chains.count = 0;
        event->recorded = true;
        race_order_join(checker.order, &event->clock, clock, RACE_GUARANTEED);
    }
}

/* An event may lead behind an open wait for a value, as the launch's stream may. */
static bool is_held_back(struct race_timeline *timeline)
{
    struct race_stream alone = {.kind = RACE_NON_BLOCKING, .timeline = *timeline};
    bool held = signals_hold_back(&alone);

    *timeline = alone.timeline;
    return held;
}

/* A later node may get the same address, so this cannot wait for the launch. */
static void pass_memory(const struct graph_steps *steps, const struct node_work *work,
                        struct race_timeline *timeline, struct note note)
{
    if (work->type == NODE_ALLOCATE)
        allocations_add_ordered(work->memory.start, work->memory.size, completed(steps, note));
    struct race_step *step = open_step(steps, timeline, note);

    allocations_report_whole(step, work->memory.start, work->place);
    if (work->type == NODE_FREE)
        allocations_free_ordered(work->memory.start);
    race_step_close(checker.order, step);
}

static enum action action_of(const struct graph_steps *steps, unsigned type)
{
    static const enum action actions[] = {
        [NODE_KERNEL] = ACTION_KERNEL,     [NODE_COPY] = ACTION_COPY,
        [NODE_MEMSET] = ACTION_MEMSET,     [NODE_HOST] = ACTION_HOST_FUNCTION,
        [NODE_ALLOCATE] = ACTION_ALLOCATE, [NODE_FREE] = ACTION_FREE,
    };

    if (type > NODE_FREE || (!steps->is_replay && (type == NODE_KERNEL || type == NODE_HOST)))
        return ACTION_UNKNOWN;
    return actions[type];
}

static bool is_known(const struct graph_steps *steps, const struct plan_node *node)
{
    return !steps->graph->is_stale && !node->is_disabled && !node->work.is_unknown;
}

/* Work outside that follows only a part of the graph does not follow that step. */
static void open_for_kernels(struct graph_steps *steps, struct race_timeline *timeline)
{
    const struct graph_plan *plan = &steps->graph->plan;

    vec_for_each (node, &plan->nodes)
        if (steps->graph->is_stale || node->work.is_unknown || node->work.type == NODE_RECORD)
            return;
    steps->of_kernels =
        open_step(steps, timeline, (struct note){ACTION_KERNEL, .place = steps->place});
    vec_for_each (node, &plan->nodes)
        if (node->work.type == NODE_KERNEL && !node->is_disabled)
            holds_add_kernel(steps->of_kernels, node->work.kernel.parameters.items,
                             node->work.kernel.parameters.count);
}

static void visit(void *data, uint32_t index, struct race_timeline *timeline)
{
    struct graph_steps *steps = data;
    struct plan_node *node = &steps->graph->plan.nodes.items[index];
    struct node_work *work = &node->work;
    struct note note = {action_of(steps, work->type), .place = work->place,
                        .graph_node = node->number};

    if (!steps->is_replay && index == steps->graph->plan.nodes.count - 1)
        open_for_kernels(steps, timeline);
    if (!is_known(steps, node))
        return;
    if (work->type == NODE_WAIT || work->type == NODE_RECORD)
        pass_event(work, &timeline->clock);
    if (work->type == NODE_WAIT && !steps->looks_back)
        steps->looks_back = is_held_back(timeline);
    if (note.action == ACTION_KERNEL)
        note.kernel_id = work->kernel.id;
    if (note.action == ACTION_ALLOCATE || note.action == ACTION_FREE)
        pass_memory(steps, work, timeline, note);
    else if (note.action != ACTION_UNKNOWN)
        steps->of_node[index] = open_step(steps, timeline, note);
}

/* Memory that the graph allocates is not there yet, and must not be taken for pageable. */
static bool is_graphs_own(const struct graph_plan *plan, uint64_t address)
{
    vec_for_each (node, &plan->nodes)
        if (node->work.type == NODE_ALLOCATE &&
            address - node->work.memory.start < node->work.memory.size)
            return true;
    return false;
}

static void ask_the_driver(const struct graph_steps *steps, struct node_work *work)
{
    if (node_work_transfers(work)) {
        struct transfer transfer = node_work_transfer(work);

        if (!steps->is_replay && is_graphs_own(&steps->graph->plan, transfer.to.start))
            transfer.to.width = 0;
        if (!steps->is_replay && is_graphs_own(&steps->graph->plan, transfer.from.start))
            transfer.from.width = 0;
        transfer_prepare(&transfer);
    } else if (steps->is_replay && work->type == NODE_KERNEL && !work->kernel.id) {
        work->kernel.id = footprints_kernel_id(work->kernel.function, steps->destination->stream);
    }
}

bool graph_steps_open(struct graph_steps *steps)
{
    struct executable_graph *graph = steps->graph;
    struct host_thread *thread = thread_self();

    steps->of_node = thread ? calloc(graph->plan.nodes.count, sizeof *steps->of_node) : NULL;
    if (!steps->of_node)
        return false;
    vec_for_each (node, &graph->plan.nodes)
        if (is_known(steps, node))
            ask_the_driver(steps, &node->work);
    checker_lock();
    struct race_stream *stream = streams_get(steps->destination);
    if (stream) {
        steps->looks_back = signals_hold_back(stream);
        race_graph_visit(checker.order, graph->order, stream, &thread->timeline, visit, steps);
    }
    checker_unlock();
    return true;
}

struct race_step *graph_steps_take(struct graph_steps *steps, size_t node)
{
    struct race_step *step = steps->of_node[node];

    steps->of_node[node] = NULL;
    return step;
}

static void report(const struct node_work *work, struct race_step *step)
{
    struct transfer transfer = node_work_transfer(work);

    if (work->type == NODE_COPY && (work->copy.from.memory_type == CUDA_MEMORY_ARRAY ||
                                    work->copy.to.memory_type == CUDA_MEMORY_ARRAY))
        transfer_note_array();
    transfer_report(&transfer, step, work->place);
}

void graph_steps_close(struct graph_steps *steps, size_t launched_nodes)
{
    const struct graph_plan *plan = &steps->graph->plan;

    checker_lock();
    for (size_t i = 0; i < plan->nodes.count; i++) {
        if (steps->of_node[i] && i < launched_nodes)
            report(&plan->nodes.items[i].work, steps->of_node[i]);
        race_step_close(checker.order, steps->of_node[i]);
    }
    checker_unlock();
    free(steps->of_node);
}
