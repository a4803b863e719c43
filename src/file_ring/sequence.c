/* The stream's side of a sequence. */
#include "file_ring/sequence.h"

#include <stdlib.h>

#include "file_ring/mover.h"
#include "file_ring/worker.h"

static void await_mover(struct mover *mover, uint64_t ticket, struct gpu_stream *stream)
{
    struct error error;

    if (mover->sequence->status)
        return;
    int status = gpu_stream_await_word(stream, (const void *)mover->done, ticket, &error);
    if (status)
        sequence_abandon(mover->sequence, status, &error);
}

static void announce(struct sequence *sequence, uint64_t ticket, struct gpu_stream *stream)
{
    struct error error;

    if (sequence->status)
        return;
    int status = gpu_stream_write_word(stream, (void *)sequence->progress, ticket, &error);
    if (status)
        sequence_abandon(sequence, status, &error);
}

static void fail(struct sequence *sequence, struct request *request, uint64_t offset, int status,
                 const char *message)
{
    pthread_mutex_lock(&sequence->ring->lock);
    request_fail(request, offset, status, message);
    pthread_mutex_unlock(&sequence->ring->lock);
}

int sequence_begin(struct wbee_file_ring *ring, int device, struct gpu_stream *stream,
                   struct error *error)
{
    int status = ring->sequence ? 0 : movers_start(ring, device, error);

    if (status)
        return status;
    struct sequence *sequence = ring->sequence;
    if (!(sequence->closing = calloc(1, sizeof *sequence->closing)))
        return error_no_memory(error);
    /* The last submit may be in another stream, and progress must never go back. */
    if (sequence->closer)
        await_mover(sequence->closer, sequence->ticket, stream);
    sequence->beginning = ++sequence->ticket;
    announce(sequence, sequence->beginning, stream);
    if (!(status = sequence->status))
        return 0;
    free(sequence->closing);
    error_format(error, "the ring can no longer work in streams: %s", sequence->error.text);
    return status;
}

static struct mover *next_mover(struct sequence *sequence)
{
    if (++sequence->next_mover == sequence->mover_count)
        sequence->next_mover = 0;
    return &sequence->movers[sequence->next_mover];
}

/* The job is given before the stream waits for it, in case the launch queue is full. */
static void add_read(struct mover *mover, struct job *job, struct gpu_stream *stream)
{
    struct sequence *sequence = mover->sequence;
    const struct piece piece = job->piece;
    uint64_t ticket = job->ticket;
    struct error error;

    mover_give(mover, job);
    await_mover(mover, ticket, stream);
    int status = sequence->status ? 0
                                  : gpu_copy_to_device(piece_place(&piece), piece.memory,
                                                       piece.size, stream, &error);
    if (status)
        fail(sequence, piece.request, piece.offset, status, error.text);
    announce(sequence, ticket, stream);
}

static void add_write(struct mover *mover, const struct slot *slot, struct job *job,
                      struct gpu_stream *stream)
{
    struct sequence *sequence = mover->sequence;
    struct piece *piece = &job->piece;
    struct error error;

    if (slot->last_job > sequence->beginning)
        await_mover(mover, slot->last_job, stream);
    int status = sequence->status ? 0
                                  : gpu_copy_to_host(piece->memory, piece_place(piece), piece->size,
                                                     stream, &error);
    if (status)
        piece_fail(piece, 0, status, &error);
    announce(sequence, job->ticket, stream);
    job->awaited = job->ticket;
    mover_give(mover, job);
}

static void add_piece(struct sequence *sequence, struct job *job, struct gpu_stream *stream)
{
    const struct request *request = job->piece.request;
    struct mover *mover = next_mover(sequence);
    struct slot *slot = &mover->slots[mover->next_slot++ % MOVER_SLOTS];
    uint64_t ticket = ++sequence->ticket;

    job->ticket = ticket;
    job->awaited = max_u64(sequence->beginning, slot->last_copy);
    job->piece.memory =
        piece_needs_staging(&job->piece) ? slot->staging.start : piece_place(&job->piece);
    if (!buffer_is_on_gpu(request->buffer)) {
        mover_give(mover, job);
    } else {
        if (request->writes)
            add_write(mover, slot, job, stream);
        else
            add_read(mover, job, stream);
        slot->last_copy = ticket;
    }
    slot->last_job = ticket;
}

static void add_request(struct sequence *sequence, struct request *request, uint64_t limit,
                        struct gpu_stream *stream)
{
    struct wbee_file_ring *ring = sequence->ring;

    while (request->cut < request->size) {
        struct job *job = malloc(sizeof *job);

        pthread_mutex_lock(&ring->lock);
        if (!job)
            request_fail(request, request->cut, -ENOMEM, "out of memory");
        bool goes_on = job && !request_has_failed(request);
        if (goes_on)
            job->piece = request_cut(request, limit);
        pthread_mutex_unlock(&ring->lock);
        if (!goes_on) {
            free(job);
            return;
        }
        add_piece(sequence, job, stream);
    }
}

void sequence_add(struct sequence *sequence, struct request_list *requests,
                  struct gpu_stream *stream)
{
    uint64_t bytes = 0;

    for (const struct request *request = requests->first; request; request = request->next)
        bytes += request_has_failed(request) ? 0 : request->size;
    for (struct request *request = requests->first; request; request = request->next)
        add_request(sequence, request, worker_cut_for(sequence->ring, bytes), stream);
    for (unsigned i = 0; i < sequence->mover_count; i++)
        if (sequence->movers[i].last_ticket > sequence->beginning)
            await_mover(&sequence->movers[i], sequence->movers[i].last_ticket, stream);

    /* The next submit waits for this job, which ends even if this stream's GPU fails. */
    struct job *closing = sequence->closing;
    closing->ticket = closing->awaited = ++sequence->ticket;
    announce(sequence, closing->ticket, stream);
    sequence->closer = next_mover(sequence);
    mover_give(sequence->closer, closing);
}
