/* The streams in which a replay runs. The first lane is the program's own stream, and private ones
 * take the branches. */
#pragma once

#include "checker/graph_plan.h"

enum { MAX_LANES = 16 };

/* Gives each node a lane, so that it waits only for what it follows while the lanes last. False if
 * memory runs out. */
bool lanes_assign(struct graph_plan *plan);

struct lanes {
    cu_stream streams[MAX_LANES];
};

/* The lanes of a stream, for the calling thread alone, or NULL. The stream's context is current.
 * These two must not have the lock. */
struct lanes *lanes_claim(const struct destination *destination, unsigned count);
void lanes_give_back(struct lanes *lanes);

/* Needs the lock. */
void lanes_forget_context(cu_context context);
