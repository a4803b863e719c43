/* The control-flow graph of a function, or of the stubs at its end. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "machine/decode.h"

struct flow_node {
    struct instruction instruction; /* the name is NULL unless it is reached */
    size_t *successors;
    size_t successor_count;
    uint64_t walk;
    word128 states_seen;
};

struct flow_visit {
    size_t index;
    unsigned state;
};

/* Set text, first and error, and leave the rest zero. */
struct flow {
    struct machine_text text;
    size_t first; /* instructions before this one are outside: a successor, but never a node */
    struct error *error;
    /* Optional, for each instruction: it is a probe's, which gives back the predicates it borrows.
     */
    const bool *is_borrower;

    struct flow_node *nodes;
    VEC(struct flow_visit) visits;
    uint64_t walk;
    struct arena arena;
};

/* Decodes what can be reached from root. */
int flow_add_root(struct flow *flow, size_t root);
void flow_free(struct flow *flow);

static inline struct flow_node *flow_node(const struct flow *flow, size_t index)
{
    return &flow->nodes[index - flow->first];
}

/* Called for each instruction on each path, and for a successor that is outside. Returns 1 to go on
 * with *state, 0 to end the path, or an error. */
typedef int flow_visitor(struct flow *flow, size_t index, unsigned *state, const void *context);

/* Visits each instruction once in each state. States are below 128. */
int flow_walk(struct flow *flow, size_t start, unsigned state, flow_visitor *visitor,
              const void *context);
