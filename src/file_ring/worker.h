/* The threads that serve the ring's queue. */
#pragma once

#include "base/util.h"
#include "file_ring/ring.h"

/* Stop them even after a failure. */
int workers_start(struct wbee_file_ring *ring, struct error *error);

/* Once the ring is closing. */
void workers_stop(struct wbee_file_ring *ring);

/* Cutting a request finer than this costs more than another thread gains. */
static inline uint64_t worker_least_cut(const struct wbee_file_ring *ring)
{
    return min_u64(256 << 10, ring->options.chunk_bytes);
}

/* An even share of the bytes, as a limit for request_cut. */
static inline uint64_t worker_cut_for(const struct wbee_file_ring *ring, uint64_t bytes)
{
    uint64_t share = min_u64(bytes / ring->options.threads, ring->options.chunk_bytes);

    return max_u64(round_up(share, DIRECT_ALIGNMENT), worker_least_cut(ring));
}
