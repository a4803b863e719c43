/* The ordering engine: allocations, and the accesses that steps report to them.
 *
 * Calls are announced in the order in which the program made them. A step's accesses may be
 * reported at any time until it is closed. Short of a gap, no verdict depends on when. */
#pragma once

#include "race/bytes.h"
#include "race/findings.h"

/* So many freed allocations stay known at least, for work that is enqueued after their free. */
enum { RACE_KEPT_FREED = 64 };

/* What went unchecked. With any of it, an empty list of findings does not mean "no races". */
struct race_gaps {
    uint64_t steps;             /* refused by race_step_open */
    uint64_t unkept_accesses;   /* not compared with later accesses, for want of memory */
    uint64_t unallocated_bytes; /* outside every allocation that their step could know */
    uint64_t dropped_conflicts; /* found, but without room in the list */
};

struct race_summary {
    const struct race_finding *findings; /* valid until the next report */
    size_t finding_count;
    uint64_t finding_changes; /* while it stays the same, so do the findings */
    struct race_gaps gaps;
    size_t history_bytes;
};

struct race_engine;

/* The budget bounds the bytes spent on past accesses. NULL when memory runs out. */
struct race_engine *race_engine_create(size_t history_budget);
/* Close every step first. */
void race_engine_destroy(struct race_engine *engine);

struct race_order *race_engine_order(struct race_engine *engine);

/* Neither gives an edge nor touches a byte. A stream-ordered allocation or free is also a step that
 * writes all of it: open that step after the allocation, and before the free. */
int race_engine_allocate(struct race_engine *engine, struct race_region region,
                         struct error *error);
int race_engine_free(struct race_engine *engine, uint64_t start, struct error *error);

/* An allocation that was made unseen. Open steps count it as theirs, unless they knew another. */
int race_engine_adopt(struct race_engine *engine, struct race_region region, struct error *error);
/* Takes back the last free at the address, which has failed. The history is kept. */
int race_engine_revive(struct race_engine *engine, uint64_t start, struct error *error);

/* These do nothing unless a live allocation starts at the address. */

/* Removes it as if it had never been made. */
void race_engine_discard(struct race_engine *engine, uint64_t start);
/* Drops the accesses that the clock is guaranteed to follow. True if none is left. */
bool race_engine_forget(struct race_engine *engine, uint64_t start, const struct race_clock *clock);

struct race_lookup {
    struct race_region region; /* its size is 0 if the step knows none there */
    bool was_freed;            /* before the step's call */
    uint64_t end;              /* the answer holds up to here */
};

/* The allocation that the step's access to the address would count for. */
struct race_lookup race_engine_find(struct race_engine *engine, const struct race_step *step,
                                    uint64_t address);

/* The step is open, or NULL if it was refused. */
void race_engine_report(struct race_engine *engine, struct race_step *step,
                        struct race_access access, const struct race_bytes *bytes);

struct race_summary race_engine_summary(const struct race_engine *engine);
