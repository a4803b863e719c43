/* The threads of a sequence. sequence.h has the protocol. */
#pragma once

#include "file_ring/ring.h"
#include "file_ring/staging.h"

enum { MOVER_SLOTS = 2 };

struct job {
    struct job *next;
    uint64_t ticket, awaited; /* it starts at progress >= awaited */
    struct piece piece;       /* without a request, the job only passes its ticket on */
};

struct mover {
    struct sequence *sequence;
    pthread_t thread;
    pthread_cond_t has_jobs;
    struct job *first, *last; /* under the ring's lock */
    _Atomic uint32_t *done;

    /* The submitter's. */
    uint64_t last_ticket;
    unsigned next_slot;
    struct slot {
        struct staging staging;
        uint64_t last_job, last_copy; /* tickets */
    } slots[MOVER_SLOTS];
};

struct sequence {
    struct wbee_file_ring *ring;
    struct staging words;
    _Atomic uint64_t word_bytes;
    _Atomic uint32_t *progress;
    atomic_int status; /* once it is set, error never changes */
    struct error error;
    bool is_stopping; /* under the ring's lock */

    /* The submitter's. */
    uint64_t ticket, beginning; /* the last one given, and the first of this submit */
    struct job *closing;
    struct mover *closer; /* which ended the last submit */
    unsigned next_mover, mover_count;
    struct mover movers[];
};

/* Needs a visit to the GPU. */
int movers_start(struct wbee_file_ring *ring, int device, struct error *error);

/* The mover takes the job. */
void mover_give(struct mover *mover, struct job *job);
