#include "footprint/ring.h"

#include <errno.h>
#include <sys/mman.h>

#include "abi/map.h"
#include "base/util.h"

enum { MIN_WORDS = 1 << 16, WORDS_FOR_SLOT = 32 };

int footprint_ring_open(struct footprint_ring *ring, uint32_t slot_count)
{
    uint64_t capacity = MIN_WORDS;

    while (capacity < (uint64_t)slot_count * WORDS_FOR_SLOT)
        capacity *= 2;
    size_t bytes = round_up(sizeof *ring->inbox + capacity * sizeof(uint64_t), MAP_PAGE_BYTES);
    /* After a fork, private pages would be copied away from under the GPU. */
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return -errno;
    *ring = (struct footprint_ring){memory, bytes, capacity};
    ring->inbox->limit = capacity;
    return 0;
}

void footprint_ring_close(struct footprint_ring *ring)
{
    if (ring->inbox)
        munmap(ring->inbox, ring->inbox_bytes);
    ring->inbox = NULL;
}

static uint32_t field(uint64_t word, unsigned from, unsigned to)
{
    return word >> from & ((UINT64_C(1) << (to - from)) - 1);
}

bool footprint_ring_receipt(const struct footprint_ring *ring, uint32_t tag,
                            struct footprint_receipt *out)
{
    uint64_t word = ring->inbox->receipts[tag];

    *out = (struct footprint_receipt){
        .records = field(word, RECEIPT_RECORDS_SHIFT, RECEIPT_DROPPED_SHIFT),
        .dropped = field(word, RECEIPT_DROPPED_SHIFT, RECEIPT_LOST_SHIFT),
        .lost = word >> RECEIPT_LOST_SHIFT & 1,
        .strays = word >> RECEIPT_STRAYS_SHIFT & 1,
    };
    return word;
}

static _Atomic uint64_t *word_at(const struct footprint_ring *ring, uint64_t position)
{
    return &ring->inbox->words[position & (ring->capacity - 1)];
}

bool footprint_ring_lags(const struct footprint_ring *ring)
{
    return *word_at(ring, ring->inbox->limit + ring->capacity / 4);
}

/* The record's length, or 0 if a word is still missing. */
static size_t read_record(const struct footprint_ring *ring, uint64_t position, uint64_t *record)
{
    size_t length = RECORD_HEAD_WORDS;

    for (size_t i = 0; i < length; i++) {
        record[i] = atomic_load_explicit(word_at(ring, position + i), memory_order_relaxed);
        if (!record[i])
            return 0;
        if (i + 1 == RECORD_HEAD_WORDS)
            length += record_changes(record);
    }
    return length;
}

size_t footprint_ring_drain(struct footprint_ring *ring, footprint_taker *take, void *context)
{
    uint64_t record[RECORD_HEAD_WORDS + 2 * FOOTPRINT_SLOT_WORDS];
    uint64_t limit = ring->inbox->limit, end = limit + ring->capacity;
    size_t count = 0;

    for (size_t length; limit < end && (length = read_record(ring, limit, record)); count++) {
        for (size_t i = 0; i < length; i++)
            atomic_store_explicit(word_at(ring, limit++), 0, memory_order_relaxed);
        atomic_store_explicit(&ring->inbox->limit, limit, memory_order_release);
        take(context, record[0] >> 32 >> KEY_TAG_SHIFT, record, length);
    }
    return count;
}
