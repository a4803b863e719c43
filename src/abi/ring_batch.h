/* Batches of records, on the host. Inline, since they are the consumer's inner loop. */
#pragma once

#include <string.h>

#include "abi/ring.h"

/* Walks a batch that may be damaged, or change meanwhile. */
struct ring_batch {
    const uint8_t *next, *end;
    uint64_t time;
    uint32_t left; /* records */
};

struct ring_record {
    const void *data; /* aligned to RING_UNIT */
    uint32_t size;
    bool discarded;
};

/* This and the next give -ENODATA if the batch goes on past size bytes, and -EILSEQ if it is
 * damaged. */
static inline int ring_batch_open(struct ring_batch *batch, const uint8_t *start, size_t size)
{
    uint64_t header;

    if (size < sizeof header)
        return -ENODATA;
    memcpy(&header, start, sizeof header);
    *batch = (struct ring_batch){start + sizeof header, start + size, header & RING_TIME_MASK,
                                 header >> RING_TIME_BITS};
    return batch->left && batch->left <= WARP_LANES ? 0 : -EILSEQ;
}

/* Needs left not to be 0. */
static inline int ring_batch_next(struct ring_batch *batch, const struct ring_shape *shape,
                                  struct ring_record *out)
{
    struct ring_record_header header = {.size = shape->record_bytes};
    size_t room = batch->end - batch->next;

    if (room < shape->header_bytes)
        return -ENODATA;
    if (shape->header_bytes)
        memcpy(&header, batch->next, sizeof header);
    if (header.size > shape->record_bytes)
        return -EILSEQ;
    if (room < ring_record_span(shape, header.size))
        return -ENODATA;
    *out = (struct ring_record){batch->next + shape->header_bytes, header.size, header.discarded};
    batch->next += ring_record_span(shape, header.size);
    batch->left--;
    return 0;
}

/* Writes the headers of a batch of one record, and returns where the data goes. */
static inline uint8_t *ring_batch_start_single(const struct ring_shape *shape, uint8_t *batch,
                                               uint64_t time, uint32_t size)
{
    uint64_t header = UINT64_C(1) << RING_TIME_BITS | (time & RING_TIME_MASK);

    memcpy(batch, &header, sizeof header);
    memcpy(batch + sizeof header, &(struct ring_record_header){.size = size}, shape->header_bytes);
    return batch + sizeof header + shape->header_bytes;
}
