/* What a safe probe may still do to a GPU, gathered by step and turned into findings. */
#pragma once

#include "base/vec.h"
#include "verify/pattern.h"
#include "verify/step.h"

enum hazard_kind {
    HAZARD_RETRY,
    HAZARD_POLL,
    HAZARD_LOOP_BOUND,
    HAZARD_BRANCH,
    HAZARD_SOME_LANES,
    HAZARD_ABSENT_LANE,
    HAZARD_COLLISION,
    HAZARD_STRIDE,
    HAZARD_SCATTER,
    HAZARD_ATOMIC,
    HAZARD_ADD,
    HAZARD_ADD_COMBINED,
    HAZARD_LOST_UPDATE,
    HAZARD_LOST_INSERT,
    HAZARD_KINDS,
};

struct sector_use {
    int64_t stride;
    uint32_t size, touched, needed;
};

struct hazard {
    enum hazard_kind kind;
    uint32_t step;
    struct origin origin;
    uint32_t unless_leader; /* no finding if the leader of this guard works; or STEP_NONE */

    /* Summed over a warp's runs of the step. */
    uint64_t runs, lanes;
    uint64_t amount; /* instructions that some lanes sit out, or sectors wasted */

    const char *subject; /* a helper's name */
    struct sector_use sectors;
    uint64_t if_counted; /* if not 0, no finding unless the probe adds to one of these maps */
    bool made_atomic;    /* its store, by verify/increment.h */
};

struct hazards {
    VEC(struct hazard) list;
    uint32_t (*numbers)[HAZARD_KINDS]; /* by step: 1 + the index in the list */
    bool *leader_works;                /* by a guard's step */
    struct hazard spare;               /* handed out when memory runs out */
    uint64_t counted;                  /* the maps that the probe makes atomic adds to */
    bool out_of_memory;
};

int hazards_init(struct hazards *hazards, uint32_t step_count);
void hazards_free(struct hazards *hazards);

/* Finds or adds one. The pointer lasts until the next call. */
struct hazard *hazards_at(struct hazards *hazards, uint32_t step, enum hazard_kind kind,
                          struct origin origin);

/* Leaves one hazard of a kind for each source line, in the order of the source. Ends gathering. */
int hazards_settle(struct hazards *hazards, const struct machine *machine);

/* explain.c */
int hazard_explain(const struct hazard *hazard, const struct machine *machine, struct arena *arena,
                   struct finding *out);
