/* What a drain knows of one shard. Positions count bytes since the ring began. */
#pragma once

#include "abi/ring_batch.h"
#include "maps/ring_port.h"

struct ring_shard {
    uint32_t offset, lap_bytes;
    bool is_home;
    uint64_t tail, whole, head; /* up to which it is taken, committed and reserved */
    uint32_t records_taken;     /* of the batch at tail */

    uint8_t *window; /* a copy of [window_start, window_end), with room for one more batch */
    uint32_t window_bytes;
    uint64_t window_start, window_wrap, window_end;
};

struct ring_front {
    const uint8_t *batch;
    uint32_t size, events;
    uint64_t time;
};

/* All but the window's address. */
struct ring_shard ring_shard_make(const struct ring_shape *shape, uint32_t index);

/* Up to where places have been given out. While a home is closed, that is only a bound. */
uint64_t ring_shard_head(const struct ring_shard *shard, const struct ring_writer_line *line);

/* Takes note of the ring's counts, and of a head that was read after them. -EILSEQ if it is
 * impossible. */
int ring_shard_observe(struct ring_shard *shard, const struct ring_shape *shape,
                       const uint32_t *counts, uint64_t head);

/* Starts a copy into the window, if that runs low and there is more. */
void ring_shard_fetch(struct ring_shard *shard, const struct ring_shape *shape,
                      struct ring_port *port);

/* The batch at tail. -ENODATA if the window lacks some of it, or -EILSEQ. */
int ring_shard_front(const struct ring_shard *shard, const struct ring_shape *shape,
                     struct ring_front *out);
