#include "checker/graph_api.h"

#include "agent/agent.h"
#include "checker/graphs.h"

struct graph_driver graph_driver;

static cu_result missing(void)
{
    return CUDA_NOT_SUPPORTED;
}

static void *resolve(const char *symbol)
{
    void *function = checker_resolve(symbol);

    if (!function)
        agent_log("graphs: the driver lacks %s", symbol);
    return function ? function : (void *)missing;
}

void graphs_start(void)
{
#define RESOLVE(field, symbol, parameters) .field = resolve(#symbol),
    graph_driver = (struct graph_driver){GRAPH_FUNCTIONS(RESOLVE)};
}

cu_result graph_list_nodes(cu_graph graph, node_list *out)
{
    size_t count = 0;
    cu_result result = graph_driver.get_nodes(graph, NULL, &count);

    if (result || !count)
        return result;
    if (!vec_extend(out, count))
        return CUDA_OUT_OF_MEMORY;
    result = graph_driver.get_nodes(graph, out->items, &out->count);
    if (result)
        vec_free(out);
    return result;
}
