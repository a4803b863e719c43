/* Checks one ring's numbered events as they arrive. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "ring/numbered.h"

struct audit {
    uint64_t received, torn;
    uint64_t disordered; /* not after the thread's last one, so repeats too */
    uint32_t next_sequence[NUMBERED_THREADS];
};

static inline bool audit_is_whole(const struct numbered *event, uint32_t size)
{
    if (size <= NUMBERED_HEAD_BYTES || size > sizeof *event || event->thread >= NUMBERED_THREADS)
        return false;
    for (uint32_t i = 0, at = NUMBERED_HEAD_BYTES; at < size; i++, at += 8) {
        uint64_t wrong = event->words[i] ^ numbered_word(event->thread, event->sequence, size, i);

        if (size - at < 8 ? wrong << 8 * (8 - (size - at)) : wrong)
            return false;
    }
    return true;
}

/* The data is aligned and padded to 8 bytes, as in any ring. */
static inline void audit_event(struct audit *audit, const void *data, uint32_t size)
{
    const struct numbered *event = data;

    audit->received++;
    if (!audit_is_whole(event, size)) {
        audit->torn++;
        return;
    }
    audit->disordered += event->sequence < audit->next_sequence[event->thread];
    audit->next_sequence[event->thread] = event->sequence + 1;
}
