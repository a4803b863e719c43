/* The pieces that a worker moves in one go: they share a chunk of staging, a direction, a GPU and
 * one wait for it. A worker begins its next round before it ends the last, so that the file's side
 * of one overlaps the copies of the other. */
#pragma once

#include "base/vec.h"
#include "file_ring/ring.h"
#include "file_ring/staging.h"
#include "file_ring/uring.h"

enum { ROUNDS = 2 };

/* A worker's means to copy to and from one GPU. */
struct lane {
    int device;
    struct gpu_stream *stream;
    struct gpu_event *events[ROUNDS];
};

struct round {
    struct piece pieces[URING_DEPTH];
    unsigned count;
    struct gpu_event *copies; /* what to wait for, or NULL */
    struct staging staging;
};

struct worker {
    struct wbee_file_ring *ring;
    pthread_t thread;
    bool is_started;
    struct uring *uring; /* NULL until it is wanted, and if it is refused */
    bool has_tried_uring;
    struct round rounds[ROUNDS];
    VEC(struct lane) lanes;
};

/* Returns whether copies are under way. Each piece has its outcome after round_end. */
bool round_begin(struct worker *worker, struct round *round);
void round_end(struct worker *worker, struct round *round);

/* Frees the worker's staging, lanes and io_uring. */
void rounds_free(struct worker *worker);
