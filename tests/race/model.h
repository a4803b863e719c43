/* Races by brute force: a node for every call, the whole closure of their edges, and a comparison
 * of every access with every other, byte by byte. It has no clocks and forgets nothing. */
#pragma once

#include "race/access.h"

enum { MODEL_NODES = 2048, MODEL_ACCESSES = 1024, MODEL_BYTES = 256, MODEL_SITES = 12 };

struct model_node {
    uint64_t guaranteed[MODEL_NODES / 64], possible[MODEL_NODES / 64]; /* the nodes before it */
};

struct model_access {
    int node;
    struct race_actor actor;
    int allocations[MODEL_BYTES]; /* for each byte: whose it is, or 0 if untouched */
};

struct model_finding {
    enum race_strength strength;
    uint64_t count;
};

struct model {
    struct model_node nodes[MODEL_NODES];
    struct model_access accesses[MODEL_ACCESSES];
    int node_count, access_count;
    struct model_finding findings[MODEL_SITES][MODEL_SITES]; /* the lower site first */
};

void model_reset(struct model *model);
/* Nodes count from 1; an edge from 0 is no edge. Give a node its edges before any leaves it. */
int model_add_node(struct model *model);
void model_add_edge(struct model *model, int from, int to, enum race_strength strength);
void model_add_access(struct model *model, const struct model_access *access);
