#include "file_ring/mover.h"

#include <stdlib.h>
#include <string.h>

#include "driver/own_thread.h"
#include "file_ring/backoff.h"
#include "file_ring/file_io.h"
#include "file_ring/sequence.h"

enum { WORD_SPACING = 64 };

static void await_stream(const struct sequence *sequence, uint64_t ticket)
{
    unsigned naps = 0;

    while ((int32_t)(*sequence->progress - (uint32_t)ticket) < 0 && !sequence->status)
        back_off(&naps);
}

static void move(const struct sequence *sequence, struct piece *piece)
{
    if (sequence->status) {
        piece_fail(piece, 0, sequence->status, &sequence->error);
        return;
    }
    file_io_run(NULL, piece, 1);
    /* The copy is in the stream already, and must not deliver another request's bytes. */
    if (piece->status && !piece->request->writes && buffer_is_on_gpu(piece->request->buffer))
        memset(piece->memory + piece->moved, 0, piece->size - piece->moved);
}

static void *serve(void *argument)
{
    struct mover *mover = argument;
    struct sequence *sequence = mover->sequence;
    struct wbee_file_ring *ring = sequence->ring;

    pthread_mutex_lock(&ring->lock);
    while (mover->first || !sequence->is_stopping) {
        struct job *job = mover->first;

        if (!job) {
            pthread_cond_wait(&mover->has_jobs, &ring->lock);
            continue;
        }
        mover->first = job->next;
        pthread_mutex_unlock(&ring->lock);
        await_stream(sequence, job->awaited);
        if (job->piece.request)
            move(sequence, &job->piece);
        pthread_mutex_lock(&ring->lock);
        if (job->piece.request)
            ring_end_piece(ring, &job->piece);
        *mover->done = (uint32_t)job->ticket;
        free(job);
    }
    pthread_mutex_unlock(&ring->lock);
    return NULL;
}

void mover_give(struct mover *mover, struct job *job)
{
    struct wbee_file_ring *ring = mover->sequence->ring;

    mover->last_ticket = job->ticket;
    job->next = NULL;
    pthread_mutex_lock(&ring->lock);
    *(mover->first ? &mover->last->next : &mover->first) = job;
    mover->last = job;
    pthread_cond_signal(&mover->has_jobs);
    pthread_mutex_unlock(&ring->lock);
}

static _Atomic uint32_t *take_word(struct sequence *sequence, unsigned index)
{
    _Atomic uint32_t *word = (_Atomic uint32_t *)(sequence->words.start + index * WORD_SPACING);

    *word = 0;
    return word;
}

/* All staging comes first: the driver may not hand it out while a stream waits. */
static int start_mover(struct sequence *sequence, int device, struct error *error)
{
    struct wbee_file_ring *ring = sequence->ring;
    struct mover *mover = &sequence->movers[sequence->mover_count];

    *mover = (struct mover){.sequence = sequence,
                            .has_jobs = PTHREAD_COND_INITIALIZER,
                            .done = take_word(sequence, sequence->mover_count + 1)};
    for (unsigned i = 0; i < MOVER_SLOTS; i++) {
        int status = staging_provide(&mover->slots[i].staging, ring->options.chunk_bytes, device,
                                     &ring->staging_bytes, error);
        if (status)
            return status;
    }
    int code = own_thread_start(&mover->thread, "warpbee-file", serve, mover);
    if (code)
        return error_set(error, code, "cannot start a thread: %s", strerror(code));
    sequence->mover_count++;
    return 0;
}

int movers_start(struct wbee_file_ring *ring, int device, struct error *error)
{
    unsigned count = ring->options.threads;
    struct sequence *sequence = calloc(1, sizeof *sequence + count * sizeof *sequence->movers);

    if (!sequence)
        return error_no_memory(error);
    sequence->ring = ring;
    int status = staging_provide(&sequence->words, (count + 1) * WORD_SPACING, device,
                                 &sequence->word_bytes, error);
    if (!status)
        sequence->progress = take_word(sequence, 0);
    while (!status && sequence->mover_count < count)
        status = start_mover(sequence, device, error);
    if (status)
        sequence_stop(sequence);
    else
        ring->sequence = sequence;
    return status;
}

void sequence_stop(struct sequence *sequence)
{
    if (!sequence)
        return;
    struct wbee_file_ring *ring = sequence->ring;

    pthread_mutex_lock(&ring->lock);
    sequence->is_stopping = true;
    pthread_mutex_unlock(&ring->lock);
    for (unsigned i = 0; i < sequence->mover_count; i++) {
        pthread_cond_signal(&sequence->movers[i].has_jobs);
        pthread_join(sequence->movers[i].thread, NULL);
    }
    for (unsigned i = 0; i < ring->options.threads; i++)
        for (unsigned k = 0; k < MOVER_SLOTS; k++)
            staging_free(&sequence->movers[i].slots[k].staging, &ring->staging_bytes);
    staging_free(&sequence->words, &sequence->word_bytes);
    free(sequence);
}

void sequence_abandon(struct sequence *sequence, int status, const struct error *error)
{
    pthread_mutex_lock(&sequence->ring->lock);
    if (!sequence->status) {
        sequence->error = *error;
        sequence->status = status;
    }
    pthread_mutex_unlock(&sequence->ring->lock);
}
