/* An executable graph. A launch follows its stream and the graph's earlier launches; inside it,
 * only the edges give order. */
#pragma once

#include "base/error.h"
#include "race/streams.h"

enum { RACE_MAX_GRAPH_NODES = 1 << 20 };

struct race_edge {
    uint32_t from, to;
};

struct race_graph;

/* Nodes may be numbered in any order, and are visited in that one if the edges allow it. A cycle is
 * refused. */
int race_graph_create(struct race_graph **graph, size_t node_count, const struct race_edge *edges,
                      size_t edge_count, struct error *error);
void race_graph_destroy(struct race_graph *graph);

/* A launch. Each node is visited after its predecessors, and its successors follow
 * what the visitor adds to its timeline: a step, or the record that it waits for. */
typedef void race_node_visitor(void *data, uint32_t node, struct race_timeline *timeline);
void race_graph_visit(struct race_order *order, struct race_graph *graph,
                      struct race_stream *stream, const struct race_timeline *thread,
                      race_node_visitor *visit, void *data);
