#include "checker/graph_work.h"

#include "agent/agent.h"
#include "checker/graph_keepers.h"
#include "checker/graph_origins.h"

static cu_result read_kernel(struct node_work *work, cu_node node, uint64_t flags)
{
    struct cu_kernel_node source = {0};
    cu_result result = graph_driver.get_kernel(node, (void *)&source);

    if (result)
        return result;
    if (!work->context)
        work->context = source.context;
    work->obstacle = node_kernel_set(&work->kernel, &source);
    if (!work->obstacle)
        work->obstacle = node_kernel_read_attributes(&work->kernel, node, flags);
    return CUDA_OK;
}

static cu_result read_memory(struct node_work *work, cu_node node)
{
    struct node_allocation allocation = {0};
    cu_result result = work->type == NODE_FREE
                           ? graph_driver.get_freed(node, &allocation.start)
                           : graph_driver.get_allocation(node, (void *)&allocation);

    /* Only the driver's own launch puts memory behind these addresses. */
    work->obstacle = "it allocates or frees memory";
    work->memory.start = allocation.start;
    work->memory.size = allocation.size;
    return result;
}

static cu_result read_parameters(struct node_work *work, cu_node node, uint64_t flags)
{
    switch (work->type) {
    case NODE_KERNEL:
        return read_kernel(work, node, flags);
    case NODE_COPY:
        return graph_driver.get_copy(node, (void *)&work->copy);
    case NODE_MEMSET:
        return graph_driver.get_memset(node, (void *)&work->memset);
    case NODE_HOST:
        return graph_driver.get_host(node, (void *)&work->host);
    case NODE_WAIT:
        return graph_driver.get_awaited(node, &work->event);
    case NODE_RECORD:
        return graph_driver.get_recorded(node, &work->event);
    case NODE_ALLOCATE:
    case NODE_FREE:
        return read_memory(work, node);
    case NODE_CONDITIONAL:
        work->obstacle = "it has a conditional node";
        return CUDA_OK;
    default:
        return work->type == NODE_EMPTY ? CUDA_OK : CUDA_NOT_SUPPORTED;
    }
}

struct node_work node_work_read(cu_node node, unsigned type, uint64_t flags, uint32_t place)
{
    struct node_origin origin = node_origin_find(node);
    struct node_work work;

    memset(&work, 0, sizeof work);
    work.type = type;
    work.place = origin.place ? origin.place : place;
    work.context = origin.context;
    cu_result result = read_parameters(&work, node, flags);

    if (result) {
        agent_log("graphs: a node of type %u cannot be read: %s", type,
                  driver_error_name(agent.driver, result));
        work.is_unknown = true;
        work.obstacle = "it has a kind of node that warpbee does not know";
    }
    return work;
}

static void drop_alone(struct node_work *work)
{
    if (work->alone)
        agent.driver->graph_exec_destroy(work->alone);
    work->alone = NULL;
}

void node_work_set(struct node_work *work, const void *parameters)
{
    const char *obstacle = NULL;

    drop_alone(work);
    if (work->type == NODE_KERNEL)
        obstacle = node_kernel_set(&work->kernel, parameters);
    else if (work->type == NODE_COPY)
        work->copy = *(const struct cu_layers *)parameters;
    else if (work->type == NODE_MEMSET)
        work->memset = *(const struct node_memset *)parameters;
    else if (work->type == NODE_HOST)
        work->host = *(const struct node_host *)parameters;
    else if (work->type == NODE_WAIT || work->type == NODE_RECORD)
        work->event = (cu_event)parameters;
    if (obstacle)
        work->obstacle = obstacle;
}

void node_work_exchange(struct node_work *work, struct node_work *newer)
{
    struct node_work older = *work;
    size_t size = older.type == NODE_COPY ? sizeof older.copy : sizeof older.memset;

    *work = *newer;
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): unequal padding only costs time. */
    if (older.alone && !memcmp(&older.copy, &work->copy, size)) {
        work->alone = older.alone;
        older.alone = NULL;
    }
    *newer = older;
}

static cu_result make_alone(struct node_work *work, cu_context context)
{
    cu_graph graph;
    cu_node node;
    cu_result result = agent.driver->graph_create(&graph, 0);

    if (result)
        return result;
    result = work->type == NODE_COPY
                 ? graph_driver.add_copy(&node, graph, NULL, 0, (void *)&work->copy, context)
                 : graph_driver.add_memset(&node, graph, NULL, 0, (void *)&work->memset, context);
    if (!result)
        result = agent.driver->graph_instantiate(&work->alone, graph, 0);
    if (result) {
        agent_log("graphs: no graph for a node of type %u: %s", work->type,
                  driver_error_name(agent.driver, result));
        work->alone = NULL;
    }
    agent.driver->graph_destroy(graph);
    return result;
}

const char *node_work_prepare(struct node_work *work, cu_context context, cu_device device)
{
    if (work->context && work->context != context)
        return "it has nodes in another context than its stream's";
    if (work->type == NODE_KERNEL)
        return node_kernel_check(&work->kernel, device);
    if (node_work_transfers(work) && !work->alone && make_alone(work, context))
        return "the driver refused one of its copies or memsets alone";
    return NULL;
}

struct transfer node_work_transfer(const struct node_work *work)
{
    const struct node_memset *fill = &work->memset;

    if (work->type == NODE_COPY)
        return transfer_of_layers(&work->copy);
    return (struct transfer){.to = {fill->start, fill->width * fill->element_bytes,
                                    .rows = fill->height, fill->pitch, .slices = 1}};
}

void node_work_release(struct node_work *work, cu_event ended)
{
    drop_alone(work);
    if (work->type == NODE_CHILD) {
        keeper_release(work->keeper, ended);
        work->keeper = NULL;
    }
}

void node_work_free(struct node_work *work)
{
    if (work->type == NODE_KERNEL)
        node_kernel_free(&work->kernel);
    else if (work->type == NODE_CHILD)
        keeper_abandon(work->keeper);
}
