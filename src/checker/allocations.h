/* Every allocation of the process, and its kind. */
#pragma once

#include "checker/notes.h"
#include "driver/api.h"
#include "race/bytes.h"
#include "race/findings.h"

void allocations_start(void);

/* These two ask the driver, so they must not have the lock; a context must be current. */

/* Makes the memory in a side of a copy known, if it is not: what got past the hooks, and pageable
 * memory. Steps that are already open count it as theirs. Gives the kind of the first byte. */
enum race_memory_kind allocations_learn(uint64_t start, uint64_t size);

/* The same for what an open step, or NULL, has touched. That may have been freed since. */
void allocations_learn_touched(const struct race_step *step, const struct race_bytes *bytes);

/* The agent's events around a call that may end a context, and unmap its pinned memory. */
void allocations_pause_watch(cu_context context);
void allocations_resume_watch(cu_context context);

/* The rest need the lock. */

/* The first live allocation that ends after the address. */
bool allocations_next(uint64_t address, struct race_region *out);

/* Where a GPU's address for host memory differs from the host's, the engine knows the host's. */
uint64_t allocations_canonical(uint64_t gpu_address);

/* Some thread follows this work, so it may have given its pageable memory back to malloc. */
void allocations_note_awaited(const struct race_clock *clock);

/* A graph's memory nodes. Add before the step is opened, and free after. */
void allocations_add_ordered(uint64_t start, uint64_t size, struct note note);
void allocations_free_ordered(uint64_t start);
/* The step, which may be NULL, writes all of the live allocation that starts there. */
void allocations_report_whole(struct race_step *step, uint64_t start, uint32_t place);

void allocations_forget_context(cu_context context);
