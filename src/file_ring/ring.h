/* What is behind a wbee_file_ring. include/warpbee/file_ring.h has the contracts.
 *
 *   prepared ─┬─────────────► queue ─► workers ─┬─► completed
 *             ├─► watcher ────┘                 │     (after a stream)
 *             └─► sequence ─► watcher ──────────┘     (in a stream)
 */
#pragma once

#include "file_ring/cufile.h"
#include "file_ring/request.h"

struct wbee_file_ring {
    struct wbee_file_ring_options options; /* with the numbers filled in */
    pid_t process;
    struct worker *workers;
    struct ring_files files;
    struct cufile_choice cufile;
    _Atomic uint64_t staging_bytes;
    atomic_size_t entries_used;

    pthread_mutex_t submit_lock; /* taken before the next one */
    struct request_list prepared;
    struct watcher *watcher;
    struct sequence *sequence;

    pthread_mutex_t lock; /* never held across a call of the driver or a file's */
    pthread_cond_t has_work, has_completions;
    struct request_list queue, completed;
    uint64_t queued_bytes; /* not yet cut */
    size_t in_flight;
    size_t wake_at; /* the fewest completions that somebody waits for */
    uint32_t paths;
    struct error engine_note; /* once io_uring has been refused */
    bool is_closing;
};

int ring_create(const struct wbee_file_ring_options *options, struct wbee_file_ring **out,
                struct error *error);
void ring_destroy(struct wbee_file_ring *ring);
void ring_get_info(struct wbee_file_ring *ring, struct wbee_file_ring_info *info);

int ring_prepare(struct wbee_file_ring *ring, const struct request *wanted, struct error *error);

/* device is -1 for requests that follow no stream. */
int ring_submit(struct wbee_file_ring *ring, int device, struct gpu_stream *stream,
                enum wbee_file_order order, struct error *error);

/* With at_least of SIZE_MAX and no capacity, it just waits until the ring is idle. */
int ring_wait(struct wbee_file_ring *ring, struct wbee_file_completion *completions,
              size_t capacity, size_t at_least, int timeout_ms);

/* Drops what the request holds, on a thread that no stream waits for. */
void ring_free_request(struct wbee_file_ring *ring, struct request *request);

/* These need ring->lock. */

/* Ends one of the request's parts; the last completes it. */
void ring_end_part(struct wbee_file_ring *ring, struct request *request);
void ring_end_piece(struct wbee_file_ring *ring, struct piece *piece);

/* Hands the list's requests to the workers. */
void ring_enqueue(struct wbee_file_ring *ring, struct request_list *requests);
