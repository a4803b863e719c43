/* What one thread may hold after some of the paths to a step. */
#pragma once

#include "verify/graph.h"
#include "verify/lessons.h"
#include "verify/stack.h"

enum record_status {
    RECORD_FREE,
    RECORD_UNCHECKED, /* held, unless the pointers to it are NULL */
    RECORD_HELD,
    RECORD_UNCERTAIN, /* paths that disagree were joined, so nothing may be done with it */
};

struct record {
    enum record_status status;
    uint32_t size_min, size_max;
    uint32_t pc; /* that reserved it */
};

struct state {
    struct value registers[ALL_REGISTERS]; /* by register_place */
    struct stack stack;
    struct lessons lessons;
    struct record records[MAX_HELD_RECORDS];
    uint64_t executed; /* instructions, on the longest of the paths */

    struct state *next; /* at the same step */
    uint32_t nearest;   /* its distance from the others there, when it came */
};

/* At the probe's start. This and state_copy return NULL when memory runs out. */
struct state *state_new(void);
struct state *state_copy(const struct state *state);
void state_free(struct state *state);

struct value state_register(const struct state *state, unsigned reg, unsigned depth);

/* Narrows an operand of a branch, and all that is related to it, to what the branch showed. False
 * if that cannot be so. */
bool state_refine(struct state *state, struct terms *terms, const struct node *node, unsigned reg,
                  const struct value *refined);

void state_leave_frame(struct state *state, unsigned depth);

/* The index of a record that is RECORD_FREE, or MAX_HELD_RECORDS. */
unsigned state_free_record(const struct state *state);
void state_release_record(struct state *state, unsigned index);

void state_join(struct state *into, const struct state *other, const struct liveness *live,
                struct terms *terms);

/* How much a join would lose of what is live: 0 if one state includes the other. */
uint32_t state_distance(const struct state *a, const struct state *b, const struct liveness *live);

/* Equal for states that differ only in links, dead registers and instructions run. */
uint64_t state_hash(const struct state *state, const struct liveness *live);
