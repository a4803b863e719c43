/* Steps: the pieces of work that touch memory, each with its place in the happens-before order.
 *
 * A step is open from its call until all of its accesses have been reported. Each joins a chain, in
 * which every step follows the one before, so a clock needs one entry for each chain. Chains belong
 * to no thread or stream: their number follows how much work is unordered at one time.
 *
 * Nothing in this module locks. The caller makes one call at a time. */
#pragma once

#include <sys/queue.h>

#include "race/clock.h"

enum { RACE_MAX_CHAINS = 1024, RACE_HOST = -1 };

struct race_origin {
    uint64_t tag; /* the caller's name for the call */
    int device;   /* or RACE_HOST */
    /* It is compared only with steps that were called before it. Close it before the next call:
     * a later step may take their place in the history. */
    bool looks_back;
    uint32_t place; /* of the call. A kernel's sites have findings of their own for each */
};

struct race_step {
    struct race_origin origin;
    struct race_clock clock;
    uint32_t chain, references;
    uint64_t tick; /* rises with every step of the order */
    TAILQ_ENTRY(race_step) open_link;
};

struct race_chain {
    uint64_t last_tick;
    size_t steps;
    TAILQ_HEAD(race_open_steps, race_step) open; /* oldest first */
};

/* Zeroed, it is ready. It holds no memory of its own, and must not move once it has steps. */
struct race_order {
    struct race_chain chains[RACE_MAX_CHAINS];
    uint32_t chain_count;
    uint64_t last_tick;
    uint64_t refused_steps;
    /* After a lost edge, ordered work would look like a race, so every later step is refused. */
    bool lost_edge;
};

/* A thread, a stream or a graph's node: whatever makes one step after another. */
struct race_timeline {
    struct race_clock clock;
    uint32_t last_chain;
};

/* Makes `clock` follow `earlier`. Every edge goes through here, those between host threads too: an
 * unlock, a post or a thread's end joins the thread's clock into the object's, and a lock, a wait
 * or a join does the reverse. */
void race_order_join(struct race_order *order, struct race_clock *clock,
                     const struct race_clock *earlier, enum race_strength strength);

/* Whether an open step was made after the tick `after` and no later than `until`. */
bool race_order_open_between(const struct race_order *order, uint64_t after, uint64_t until);

/* Opens the timeline's next step. Without a chain or memory it returns NULL and counts that. */
struct race_step *race_step_open(struct race_order *order, struct race_timeline *timeline,
                                 struct race_origin origin);
/* Gives up the reference that came with the step. NULL is allowed. */
void race_step_close(struct race_order *order, struct race_step *step);

void race_step_hold(struct race_step *step);
void race_step_drop(struct race_order *order, struct race_step *step);

/* Whether every access that can precede the step, and each of its own, has been reported. */
bool race_step_is_settled(const struct race_order *order, const struct race_step *step);
