/* GPUDirect Storage, by way of a libcufile that is loaded for the first piece that it could serve.
 * Its compatibility mode is staging with fewer threads, and is never wanted. */
#pragma once

#include "file_ring/request.h"

enum { CUFILE_TRIALS = 16 };

/* Both paths take turns on one kind of piece, until each has been timed often enough. */
struct cufile_trial {
    dev_t file_system;
    bool writes, is_large;
    unsigned turns;
    struct cufile_score {
        unsigned samples;
        uint64_t bytes, ns;
    } staged, native;
};

struct cufile_choice {
    pthread_mutex_t lock;
    enum wbee_cufile_use use;
    struct cufile_trial trials[CUFILE_TRIALS];
    unsigned trial_count;
    struct error note;
};

void cufile_choice_init(struct cufile_choice *choice, enum wbee_cufile_use use);

/* Moves the piece if cuFile can and should; else, and on any failure, the piece is left to staging.
 * Needs a visit to the buffer's GPU. */
void cufile_try(struct cufile_choice *choice, struct piece *piece);

/* Tells how long the file's side of a staged piece took. Its copy overlaps with the next piece. */
void cufile_time_staged(struct cufile_choice *choice, const struct piece *piece, uint64_t ns);

/* Before the file is closed. */
void cufile_forget(struct ring_file *file);
