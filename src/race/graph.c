#include "race/graph.h"

struct node {
    VEC(uint32_t) successors;
    size_t unsorted_predecessors;
    struct race_timeline timeline; /* has a clock only during a launch */
};

struct race_graph {
    VEC(struct node) nodes;
    VEC(uint32_t) sorted; /* every node after its predecessors */
    struct race_clock last_launch;
};

static int add_edges(struct race_graph *graph, const struct race_edge *edges, size_t count,
                     struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (edges[i].from >= graph->nodes.count || edges[i].to >= graph->nodes.count)
            return error_set(error, EINVAL, "edge %zu goes from node %u to %u, of %zu nodes", i,
                             edges[i].from, edges[i].to, graph->nodes.count);
        if (!vec_push(&graph->nodes.items[edges[i].from].successors, edges[i].to))
            return error_no_memory(error);
        graph->nodes.items[edges[i].to].unsorted_predecessors++;
    }
    return 0;
}

/* By number, except that a node which was passed over comes once its predecessors have. A finding
 * shows the node that is visited first as the earlier one. */
static int sort_nodes(struct race_graph *graph, struct error *error)
{
    struct node *nodes = graph->nodes.items;
    size_t done = 0;

    for (uint32_t reached = 0; reached < graph->nodes.count; reached++) {
        if (!nodes[reached].unsorted_predecessors && !vec_push(&graph->sorted, reached))
            return error_no_memory(error);
        for (; done < graph->sorted.count; done++) {
            const struct node *node = &nodes[graph->sorted.items[done]];

            vec_for_each (next, &node->successors)
                if (!--nodes[*next].unsorted_predecessors && *next < reached &&
                    !vec_push(&graph->sorted, *next))
                    return error_no_memory(error);
        }
    }
    if (graph->sorted.count < graph->nodes.count)
        return error_set(error, EINVAL, "the graph's edges form a cycle");
    return 0;
}

int race_graph_create(struct race_graph **graph, size_t node_count, const struct race_edge *edges,
                      size_t edge_count, struct error *error)
{
    if (node_count > RACE_MAX_GRAPH_NODES)
        return error_set(error, E2BIG, "the graph has %zu nodes; the limit is %d", node_count,
                         RACE_MAX_GRAPH_NODES);

    struct race_graph *made = calloc(1, sizeof *made);
    int status = made && vec_extend(&made->nodes, node_count) ? 0 : error_no_memory(error);

    if (!status)
        status = add_edges(made, edges, edge_count, error);
    if (!status)
        status = sort_nodes(made, error);
    if (status)
        race_graph_destroy(made);
    else
        *graph = made;
    return status;
}

void race_graph_destroy(struct race_graph *graph)
{
    if (!graph)
        return;
    vec_for_each (node, &graph->nodes)
        vec_free(&node->successors);
    vec_free(&graph->nodes);
    vec_free(&graph->sorted);
    race_clock_free(&graph->last_launch);
    free(graph);
}

void race_graph_visit(struct race_order *order, struct race_graph *graph,
                      struct race_stream *stream, const struct race_timeline *thread,
                      race_node_visitor *visit, void *data)
{
    struct race_clock *start = &stream->timeline.clock, *end = &graph->last_launch;

    race_stream_begin(order, stream, thread);
    race_order_join(order, start, end, RACE_GUARANTEED);
    race_order_join(order, end, start, RACE_GUARANTEED);
    vec_for_each (index, &graph->sorted) {
        struct node *node = &graph->nodes.items[*index];
        struct race_clock *clock = &node->timeline.clock;

        race_order_join(order, clock, start, RACE_GUARANTEED);
        visit(data, *index, &node->timeline);
        vec_for_each (next, &node->successors)
            race_order_join(order, &graph->nodes.items[*next].timeline.clock, clock,
                            RACE_GUARANTEED);
        race_order_join(order, end, clock, RACE_GUARANTEED);
        race_clock_free(clock);
    }
    race_order_join(order, &stream->timeline.clock, end, RACE_GUARANTEED);
    race_stream_end(order, stream);
}
