#include "file_ring/round.h"

#include "base/util.h"
#include "driver/clock.h"
#include "file_ring/file_io.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): a declarator. */
#define for_each_piece(piece, round) \
    for (struct piece *piece = (round)->pieces; piece < (round)->pieces + (round)->count; piece++)
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct request *leader(const struct round *round)
{
    return round->pieces[0].request;
}

static bool is_left_to_staging(const struct piece *piece)
{
    return !piece->status && !(piece->paths & WBEE_FILE_PATH_CUFILE);
}

static void fail_round(struct round *round, int status, const struct error *error)
{
    for_each_piece (piece, round) {
        if (!(piece->paths & WBEE_FILE_PATH_CUFILE) && (!piece->status || piece->moved))
            piece_fail(piece, 0, status, error);
    }
}

static void free_lane(struct lane *lane)
{
    for (unsigned i = 0; i < ROUNDS; i++)
        if (lane->events[i])
            gpu_event_destroy(lane->events[i]);
    if (lane->stream)
        gpu_stream_destroy(lane->stream);
}

static int find_lane(struct worker *worker, int device, struct lane *out, struct error *error)
{
    vec_for_each (lane, &worker->lanes) {
        if (lane->device == device) {
            *out = *lane;
            return 0;
        }
    }
    *out = (struct lane){.device = device};
    int status = gpu_stream_create(&out->stream, error);
    for (unsigned i = 0; i < ROUNDS && !status; i++)
        status = gpu_event_create(&out->events[i], error);
    if (!status && !vec_push(&worker->lanes, *out))
        status = error_no_memory(error);
    if (status)
        free_lane(out);
    return status;
}

static int place_pieces(struct worker *worker, struct round *round, struct error *error)
{
    struct wbee_file_ring *ring = worker->ring;
    uint64_t used = 0;

    for_each_piece (piece, round) {
        piece->memory = piece_place(piece);
        if (!is_left_to_staging(piece) || !piece_needs_staging(piece))
            continue;
        int status = staging_provide(&round->staging, ring->options.chunk_bytes,
                                     leader(round)->buffer->device, &ring->staging_bytes, error);
        if (status)
            return status;
        piece->memory = round->staging.start + used;
        used += round_up(piece->size, DIRECT_ALIGNMENT);
    }
    return 0;
}

/* On the page cache the engines are as fast. Past it, io_uring keeps the disk's queue full. */
static struct uring *uring_for(struct worker *worker, struct round *round)
{
    struct wbee_file_ring *ring = worker->ring;
    bool is_wanted = ring->options.engine == WBEE_FILE_ENGINE_URING;
    struct error error;

    for_each_piece (piece, round)
        is_wanted |= piece->is_direct;
    if (!is_wanted || ring->options.engine == WBEE_FILE_ENGINE_THREADS)
        return NULL;
    if (!worker->has_tried_uring && uring_create(&worker->uring, &error)) {
        pthread_mutex_lock(&ring->lock);
        ring->engine_note = error;
        pthread_mutex_unlock(&ring->lock);
    }
    worker->has_tried_uring = true;
    return worker->uring;
}

static void run_file_side(struct worker *worker, struct round *round)
{
    uint64_t start = clock_now_ns(), bytes = 0;

    file_io_run(uring_for(worker, round), round->pieces, round->count);
    uint64_t ns = clock_now_ns() - start;
    for_each_piece (piece, round)
        bytes += is_left_to_staging(piece) ? piece->size : 0;
    for_each_piece (piece, round) {
        if (is_left_to_staging(piece))
            cufile_time_staged(&worker->ring->cufile, piece, ns * piece->size / max_u64(bytes, 1));
    }
}

static void start_copy(struct piece *piece, struct gpu_stream *stream)
{
    struct error error;
    int status = 0;

    if (piece->request->writes && is_left_to_staging(piece))
        status = gpu_copy_to_host(piece->memory, piece_place(piece), piece->size, stream, &error);
    /* What a failed read did get is delivered too. */
    else if (piece->paths & WBEE_FILE_PATH_STAGED)
        status =
            gpu_copy_to_device(piece_place(piece), piece->memory, piece->moved, stream, &error);
    if (status)
        piece_fail(piece, 0, status, &error);
}

static int begin_on_gpu(struct worker *worker, struct round *round, struct error *error)
{
    struct lane lane;
    int status = find_lane(worker, leader(round)->buffer->device, &lane, error);

    if (status)
        return status;
    for_each_piece (piece, round)
        cufile_try(&worker->ring->cufile, piece);
    if ((status = place_pieces(worker, round, error)))
        return status;
    if (!leader(round)->writes)
        run_file_side(worker, round);
    for_each_piece (piece, round)
        start_copy(piece, lane.stream);
    struct gpu_event *event = lane.events[round - worker->rounds];
    status = gpu_event_record(event, lane.stream, error);
    if (status)
        gpu_stream_finish(lane.stream, NULL);
    else
        round->copies = event;
    return status;
}

/* A request may have waited long since it was checked. */
static void check_buffers(struct round *round)
{
    struct error error;

    for_each_piece (piece, round) {
        const struct request *request = piece->request;
        int status = buffer_check(request->buffer, request->buffer_offset + piece->offset,
                                  piece->size, &error);

        if (status)
            piece_fail(piece, 0, status, &error);
    }
}

bool round_begin(struct worker *worker, struct round *round)
{
    const struct wbee_buffer *buffer = leader(round)->buffer;
    struct gpu_visit visit;
    struct error error;
    int status;

    round->copies = NULL;
    check_buffers(round);
    if (!buffer_is_on_gpu(buffer)) {
        if (!(status = place_pieces(worker, round, &error)))
            file_io_run(uring_for(worker, round), round->pieces, round->count);
    } else if (!(status = gpu_enter(buffer->device, &visit, &error))) {
        status = begin_on_gpu(worker, round, &error);
        gpu_leave(&visit);
    }
    if (status)
        fail_round(round, status, &error);
    return round->copies;
}

void round_end(struct worker *worker, struct round *round)
{
    struct gpu_visit visit;
    struct error error;

    if (!round->copies)
        return;
    int status = gpu_enter(leader(round)->buffer->device, &visit, &error);
    if (!status) {
        status = gpu_event_finish(round->copies, &error);
        gpu_leave(&visit);
    }
    if (status)
        fail_round(round, status, &error);
    else if (leader(round)->writes)
        run_file_side(worker, round);
}

void rounds_free(struct worker *worker)
{
    struct gpu_visit visit;

    vec_for_each (lane, &worker->lanes) {
        if (!gpu_enter(lane->device, &visit, NULL)) {
            free_lane(lane);
            gpu_leave(&visit);
        }
    }
    vec_free(&worker->lanes);
    uring_destroy(worker->uring);
    for (unsigned i = 0; i < ROUNDS; i++)
        staging_free(&worker->rounds[i].staging, &worker->ring->staging_bytes);
}
