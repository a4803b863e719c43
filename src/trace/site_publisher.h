/* The agent's side of the table of sites: gives them ids, and describes them. */
#pragma once

#include "abi/shared_sites.h"
#include "base/vec.h"
#include "splice/coverage.h"

/* What one process has read of the list of functions. A zeroed one is new. Not thread-safe. */
struct site_publisher {
    VEC(uint32_t) bases;
    uint64_t site_count;
};

/* Lists a function that is about to run, and returns the id of its first site: the same for every
 * process that lists the same function, or SITE_UNLISTED_ID. sources may be NULL. */
uint32_t site_publisher_add(struct site_publisher *publisher, struct shared_memory *shared,
                            const struct spliced_function *function,
                            const struct site_source *sources, bool through_ptx);
void site_publisher_free(struct site_publisher *publisher);

/* coverage is NULL if there was no memory for it. */
void site_coverage_publish(struct shared_memory *shared, uint32_t kernel_id,
                           const struct site_coverage *coverage);
