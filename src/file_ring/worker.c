#include "file_ring/worker.h"

#include <stdlib.h>
#include <string.h>

#include "driver/own_thread.h"
#include "file_ring/round.h"

static bool go_together(const struct request *one, const struct request *other)
{
    return one->writes == other->writes && one->buffer->device == other->buffer->device;
}

/* Takes a share of the queue. Shares shrink as it empties, so that the workers end together. */
static void fill_round(struct wbee_file_ring *ring, struct round *round)
{
    uint64_t share = max_u64(ring->queued_bytes / ring->options.threads, 1), used = 0;
    uint64_t limit = worker_cut_for(ring, ring->queued_bytes);

    round->count = 0;
    while (ring->queue.first && round->count < URING_DEPTH && used < min_u64(share, limit)) {
        struct request *request = ring->queue.first;

        if (round->count && !go_together(request, round->pieces[0].request))
            return;
        if (!request_has_failed(request)) {
            struct piece piece = request_cut(request, limit - used);

            round->pieces[round->count++] = piece;
            used += round_up(piece.size, DIRECT_ALIGNMENT);
            ring->queued_bytes -= piece.size;
            if (request->cut < request->size)
                continue;
        }
        ring->queued_bytes -= request->size - request->cut;
        ring_end_part(ring, request_list_pop(&ring->queue));
    }
}

static void report(struct wbee_file_ring *ring, struct round *round)
{
    for (unsigned i = 0; i < round->count; i++)
        ring_end_piece(ring, &round->pieces[i]);
    round->count = 0;
}

static void *serve(void *argument)
{
    struct worker *worker = argument;
    struct wbee_file_ring *ring = worker->ring;
    struct round *next = &worker->rounds[0], *last = &worker->rounds[1];

    pthread_mutex_lock(&ring->lock);
    while (!ring->is_closing || last->count) {
        if (!ring->is_closing)
            fill_round(ring, next);
        if (!next->count && !last->count) {
            pthread_cond_wait(&ring->has_work, &ring->lock);
            continue;
        }
        if (ring->queue.first)
            pthread_cond_signal(&ring->has_work);
        pthread_mutex_unlock(&ring->lock);
        bool is_copying = next->count && round_begin(worker, next);
        if (last->count)
            round_end(worker, last);
        pthread_mutex_lock(&ring->lock);
        report(ring, last);
        if (is_copying) {
            struct round *spare = last;

            last = next;
            next = spare;
        } else {
            report(ring, next);
        }
    }
    pthread_mutex_unlock(&ring->lock);
    return NULL;
}

int workers_start(struct wbee_file_ring *ring, struct error *error)
{
    ring->workers = calloc(ring->options.threads, sizeof *ring->workers);
    if (!ring->workers)
        return error_no_memory(error);
    for (unsigned i = 0; i < ring->options.threads; i++) {
        struct worker *worker = &ring->workers[i];

        worker->ring = ring;
        int code = own_thread_start(&worker->thread, "warpbee-file", serve, worker);
        if (code)
            return error_set(error, code, "cannot start a thread: %s", strerror(code));
        worker->is_started = true;
    }
    return 0;
}

void workers_stop(struct wbee_file_ring *ring)
{
    for (unsigned i = 0; ring->workers && i < ring->options.threads; i++) {
        struct worker *worker = &ring->workers[i];

        if (worker->is_started) {
            pthread_join(worker->thread, NULL);
            rounds_free(worker);
        }
    }
    free(ring->workers);
}
