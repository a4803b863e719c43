/* The host memory through which collectors hand footprints over.
 *
 * No word that a collector writes is 0, and the host zeroes what it has read. So each word shows
 * by itself that it has arrived, in whatever order the writes cross the bus. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/vec.h"
#include "footprint/layout.h"

/* A slot's record is its key, a head, and a word for each place where the slot's words change. */
enum { RECORD_HEAD_WORDS = 2 };

static inline uint32_t record_site(const uint64_t *record)
{
    return (uint32_t)record[1];
}

static inline uint32_t record_changes(const uint64_t *record)
{
    return (record[1] >> 32) % (2 * FOOTPRINT_SLOT_WORDS);
}

/* From this word of the slot on, up to the next change, all have the low half of `change`. */
static inline uint32_t change_place(uint64_t change)
{
    return (change >> 32) % FOOTPRINT_SLOT_WORDS;
}

/* The fields of a collector's last word. */
enum {
    RECEIPT_RECORDS_SHIFT = 16, /* below it, the number of its warps */
    RECEIPT_DROPPED_SHIFT = 38,
    RECEIPT_LOST_SHIFT = 60,
    RECEIPT_STRAYS_SHIFT = 61,
};

struct footprint_receipt {
    uint32_t records; /* in the ring */
    uint32_t dropped; /* for want of room there */
    bool lost;        /* an access of the launch found no slot */
    bool strays;      /* a kernel that belongs to no collected launch made an access */
};

struct footprint_inbox {
    _Atomic uint64_t limit; /* collectors may write the words before this position */
    _Atomic uint64_t receipts[FOOTPRINT_TAGS];
    uint64_t witnesses[WITNESS_PAGES][WITNESSES_IN_PAGE];
    _Atomic uint64_t words[];
};

struct footprint_ring {
    struct footprint_inbox *inbox;
    size_t inbox_bytes;
    uint64_t capacity; /* in words; a power of two */
};

typedef VEC(uint64_t) footprint_records;

/* Maps memory of its own, which outlasts the context that it is registered with. */
int footprint_ring_open(struct footprint_ring *ring, uint32_t slot_count);
void footprint_ring_close(struct footprint_ring *ring);

/* False until the launch's collector has ended. Its last records may come a little later. */
bool footprint_ring_receipt(const struct footprint_ring *ring, uint32_t tag,
                            struct footprint_receipt *out);

/* Whether a quarter of the ring is unread. Any thread may ask. */
bool footprint_ring_lags(const struct footprint_ring *ring);

/* Passes on the records that are whole, up to one lap of them, and frees their room. Returns how
 * many. One thread at a time. */
typedef void footprint_taker(void *context, uint32_t tag, const uint64_t *record, size_t words);
size_t footprint_ring_drain(struct footprint_ring *ring, footprint_taker *take, void *context);
