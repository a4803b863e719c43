/* Which host memory is watched, and for how long: from an enqueue until the host has synchronised.
 * Except holds_start, these need the lock. A step may be NULL. */
#pragma once

#include "race/bytes.h"
#include "race/findings.h"

void holds_start(void);

/* Memory that the host can reach and that can be watched begins or ends to exist. `exposed` says
 * that any kernel may touch it: it is managed, or its address on the GPU was asked for. */
void holds_admit(struct race_region region, bool exposed);
void holds_expose(uint64_t address);
void holds_dismiss(uint64_t start);

/* Registered memory may share its first and last page with the heap, which the C library is about
 * to use with every signal blocked. This leaves such pages open, if asked also those of later
 * registrations. These two are called without the lock. */
bool holds_may_share_heap(void);
void holds_spare_heap(bool for_good);

/* Whether some thread has synchronised with all the work that holds this byte. */
bool holds_are_awaited(uint64_t address);

/* The step touches these bytes. Those outside the admitted memory are ignored. */
void holds_add_range(struct race_step *step, uint64_t start, uint64_t size, bool writes);

/* A kernel may touch what is exposed, and what a word of its parameters points into. */
void holds_add_kernel(struct race_step *step, const void *parameters, size_t size);
/* What it did touch. If that was not watched, it is reported as unchecked and exposed. */
void holds_note_footprint(const struct race_step *step, const struct race_bytes *bytes,
                          bool writes);

/* While a host function runs, all is watched: for the work that it does not follow, and for work
 * that is enqueued later. Ending one that has not begun does nothing. */
void holds_begin_function(struct race_step *step);
void holds_end_function(struct race_step *step);

/* The calling thread's clock has advanced. */
void holds_review(void);

/* The analysis thread's turn. */
void holds_tend(void);
