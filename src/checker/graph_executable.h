/* What the checker knows of one of the program's executable graphs. */
#pragma once

#include <pthread.h>

#include "checker/graph_plan.h"
#include "race/graph.h"

struct executable_graph {
    cu_graph_exec handle;
    LIST_ENTRY(executable_graph) link;
    uint64_t flags;

    pthread_mutex_t lock; /* guards the rest, and comes before every other lock */
    struct graph_plan plan;
    struct race_graph *order;
    bool is_stale; /* the plan no longer says what its nodes do */

    /* Once set it stays, since the driver puts only its own launches in order. */
    const char *obstacle;

    /* These come with the first replay. */
    cu_context context, primary;
    cu_event ended; /* the last one */
};

/* The functions need the graph's lock, and not the checker's. The stream is not being captured. */

/* Replays the graph, or else lets the call proceed. */
cu_result graph_launch(struct executable_graph *graph, const struct checked_call *call,
                       const struct destination *destination);

/* The stream follows the graph's launches so far, as it does after an upload. */
void graph_follow(struct executable_graph *graph, const struct destination *destination);

/* One launch in the engine. */
struct graph_steps {
    struct executable_graph *graph;
    const struct destination *destination;
    const char *call;
    bool is_replay;
    bool looks_back;            /* see struct race_origin */
    struct race_step **of_node; /* open ones, or NULL */

    /* Where the driver launches the graph, one step after all nodes stands for all kernels. */
    uint32_t place;
    struct race_step *of_kernels;
};

/* Opens them. False if memory runs out. */
bool graph_steps_open(struct graph_steps *steps);

/* Passes the duty to close a node's step to the caller. */
struct race_step *graph_steps_take(struct graph_steps *steps, size_t node);

/* Reports the copies and memsets among the first nodes, and closes all. */
void graph_steps_close(struct graph_steps *steps, size_t launched_nodes);
