/* What earlier instructions may still be doing with a thread's registers and predicates. */
#pragma once

#include "sass/analysis.h"
#include "sass/operands.h"

/* What an operand waits for. Without a barrier, it relies on a later instruction in its queue. */
enum {
    FLIGHT_BARRIER = 0,
    FLIGHT_BARE_READ = FLIGHT_BARRIER + SASS_BARRIERS,
    FLIGHT_BARE_WRITE = FLIGHT_BARE_READ + SASS_QUEUES,
    FLIGHT_TENSOR = FLIGHT_BARE_WRITE + SASS_QUEUES,
    FLIGHT_LISTS,
};

struct sass_flight {
    uint32_t used_lists; /* a bit for each; the others' contents mean nothing */
    uint8_t pending_barriers, slow_barriers;
    uint8_t tensor_cycles;   /* until FLIGHT_TENSOR is done */
    bool warpgroup_is_busy;  /* from a wgmma's fence to its wait */
    bool warpgroup_is_open;  /* a wgmma is not committed, so no wait covers it */
    struct sass_set written; /* ever, on some path */
    struct sass_set lists[FLIGHT_LISTS];
};

/* Adds what holds where code of another section has just run. The ABI leaves no register in
 * flight there, but a count of asynchronous copies may be. */
void sass_flight_enter(struct sass_flight *flight);

/* An instruction waits, and is then issued. */
void sass_flight_wait(struct sass_flight *flight, struct sass_word word);
void sass_flight_issue(struct sass_flight *flight, struct sass_word word,
                       const struct sass_operands *operands);

/* Says whether flight grew. */
bool sass_flight_join(struct sass_flight *flight, const struct sass_flight *other);

/* Completes a moment whose live set is known. warpgroup is all that the function's wgmma name. */
void sass_flight_describe(const struct sass_flight *flight, const struct sass_set *warpgroup,
                          struct sass_moment *moment);
