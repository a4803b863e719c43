/* Vector clocks with two strengths of order. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* A path is as strong as its weakest edge. */
enum race_strength {
    RACE_UNORDERED,
    RACE_UNGUARANTEED, /* the driver only may give this order */
    RACE_GUARANTEED,
};

/* The last tick of one chain that is behind, by guaranteed edges and by any. */
struct race_ticks {
    uint64_t guaranteed, possible;
};

/* What precedes some point, by chain. Zeroed, nothing does. */
struct race_clock {
    VEC(struct race_ticks) chains;
};

struct race_ticks race_clock_at(const struct race_clock *clock, size_t chain);
enum race_strength race_clock_follows(const struct race_clock *clock, size_t chain, uint64_t tick);

/* These return false when memory runs out. */
bool race_clock_join(struct race_clock *clock, const struct race_clock *earlier,
                     enum race_strength strength);
bool race_clock_advance(struct race_clock *clock, size_t chain, uint64_t tick);

void race_clock_free(struct race_clock *clock);
