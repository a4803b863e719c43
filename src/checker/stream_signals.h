/* The order that waits on values and on external semaphores give.
 *
 * A wait follows the signal that satisfies it, if a stream has sent that already. Otherwise it is
 * open: anything may yet satisfy it, so the work behind it is compared with nothing. It closes when
 * a stream sends a signal that fits, or a thread has waited for it. All of these need the lock. */
#pragma once

#include "checker/streams.h"

struct signal {
    uint64_t place; /* a word's address, or a semaphore's handle */
    uint64_t value;
    unsigned bytes;
};

/* The step, which may be NULL, sends the signal. */
void signals_send(struct signal signal, struct race_step *step);
/* The condition is a CUDA_UNTIL_*. */
void signals_await(const struct destination *destination, struct signal signal, unsigned condition);

bool signals_have_open_wait(void);

/* For the stream's next step: whether it lies behind an open wait. If so, the stream now follows
 * everything so far, and the step's origin must look back. */
bool signals_hold_back(struct race_stream *stream);

/* checker_synchronised, which also closes the waits that `awaited` follows, and may add to it. */
void signals_synchronised(struct race_clock *awaited, enum race_strength strength);
