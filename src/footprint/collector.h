/* The kernel that follows each launch in its stream. It sends that launch's slots to the ring and
 * clears them, beside other launches and their collectors, and waits for nothing. */
#pragma once

#include "footprint/ring.h"
#include "footprint/table.h"

#define COLLECTOR_KERNEL "warpbee_collect"

extern const char collector_ptx[];

enum { COLLECTOR_BLOCK_THREADS = 128 };

/* Its one parameter. */
struct collector_job {
    uint64_t keys, examples, slots, state;
    uint64_t inbox, words;
    uint64_t limit, word_mask;
    uint64_t witnesses, witnesses_out; /* the launch's page on either side, or 0 */
    uint32_t slot_count, tag;
};

/* inbox is the GPU's address for the ring's. */
struct collector_job collector_job_for(const struct footprint_table *table,
                                       const struct footprint_ring *ring, uint64_t inbox,
                                       uint32_t mark);
uint32_t collector_blocks(const struct footprint_table *table);
