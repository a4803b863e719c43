/* Every allocation of the process, and its kind. */
#pragma once

#include "driver/api.h"
#include "race/bytes.h"
#include "race/findings.h"

void allocations_start(void);

/* Makes the memory in a range known, if it is not: what got past the hooks, and pageable memory.
 * Steps that are already open count it as theirs. Gives the kind of the first byte. Asks the
 * driver, so it must not have the lock; a context must be current. */
enum race_memory_kind allocations_learn(uint64_t start, uint64_t size);

/* The rest need the lock. */

/* The first live allocation that ends after the address. */
bool allocations_next(uint64_t address, struct race_region *out);

/* Where a GPU's address for host memory differs from the host's, the engine knows the host's. */
uint64_t allocations_canonical(uint64_t gpu_address);

void allocations_forget_context(cu_context context);
