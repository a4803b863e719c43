#include "checker/graph_keepers.h"

#include "agent/agent.h"
#include "checker/graph_api.h"
#include "checker/graph_rows.h"
#include "checker/graphs.h"

struct leaver {
    cu_graph keeper;
    struct leaver *next;
};

static _Atomic bool objects_exist;
static struct leaver *_Atomic leavers;

cu_result graph_on_retain_object(struct checked_call *call)
{
    objects_exist = true;
    return call_proceed(call);
}

cu_result keeper_make(cu_graph graph, cu_graph *keeper)
{
    cu_result result = objects_exist ? graph_driver.clone(keeper, graph) : CUDA_OK;

    if (result || !objects_exist)
        *keeper = NULL;
    return result;
}

/* Also a host function, which must not call the driver. Without memory the objects stay. */
static void hand_over(void *keeper)
{
    struct leaver *leaver = malloc(sizeof *leaver);

    if (!leaver)
        return;
    *leaver = (struct leaver){keeper, leavers};
    while (!atomic_compare_exchange_weak(&leavers, &leaver->next, leaver))
        continue;
    checker_wake();
}

void keeper_abandon(cu_graph keeper)
{
    if (keeper)
        hand_over(keeper);
}

static cu_result hand_over_after(cu_graph keeper, cu_event ended)
{
    cu_stream stream;
    cu_result result = agent.driver->stream_create(&stream, CUDA_STREAM_NON_BLOCKING);

    if (result)
        return result;
    result = agent.driver->stream_wait_event(stream, ended, 0);
    if (!result)
        result = graph_driver.launch_function(stream, hand_over, keeper);
    agent.driver->stream_destroy(stream);
    return result;
}

void keeper_release(cu_graph keeper, cu_event ended)
{
    if (!keeper)
        return;
    if (!ended || agent.driver->event_query(ended) != CUDA_NOT_READY)
        agent.driver->graph_destroy(keeper);
    else if (hand_over_after(keeper, ended))
        agent_log("graphs: a graph's user objects are kept for good");
}

void graphs_tend(void)
{
    struct leaver *leaver = leavers ? atomic_exchange(&leavers, NULL) : NULL;

    while (leaver) {
        struct leaver *next = leaver->next;

        agent.driver->graph_destroy(leaver->keeper);
        free(leaver);
        leaver = next;
    }
}
