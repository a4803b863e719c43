/* The calls that make one copy or one memset. */
#include "agent/agent.h"
#include "checker/copies.h"
#include "checker/copy_rows.h"
#include "checker/holds.h"
#include "checker/places.h"
#include "checker/stream_api.h"
#include "checker/stream_scopes.h"
#include "checker/stream_signals.h"

enum { FENCED_CONTEXTS = 3 };

struct request {
    struct transfer transfer;
    bool is_memset, has_array;
    cu_stream stream; /* of the Async call */
    /* For a copy between GPUs without Async: the contexts whose work it separates. */
    cu_context fenced[FENCED_CONTEXTS];
};

static struct race_box rows_at(uint64_t start, uint64_t width, uint64_t rows, uint64_t pitch)
{
    return (struct race_box){start, width, rows, pitch, .slices = 1};
}

static struct race_box range_at(uint64_t start, uint64_t size)
{
    return rows_at(start, size, 1, 0);
}

static struct cu_layers_side side_of_rows(struct cu_rows_side side)
{
    return (struct cu_layers_side){.x = side.x,
                                   .y = side.y,
                                   .memory_type = side.memory_type,
                                   .host = side.host,
                                   .device = side.device,
                                   .pitch = side.pitch};
}

static struct request request_of_layers(const struct cu_layers *layers, bool is_peer)
{
    struct request request = {0};

    if (!layers)
        return request;
    request.transfer = transfer_of_layers(layers);
    request.has_array = layers->to.memory_type == CUDA_MEMORY_ARRAY ||
                        layers->from.memory_type == CUDA_MEMORY_ARRAY;
    if (is_peer) {
        request.fenced[0] = layers->to.context;
        request.fenced[1] = layers->from.context;
    }
    return request;
}

static struct request request_of_rows(const struct cu_rows *rows)
{
    if (!rows)
        return (struct request){0};
    struct cu_layers layers = {side_of_rows(rows->from), side_of_rows(rows->to), rows->row_bytes,
                               rows->row_count, 1};

    return request_of_layers(&layers, false);
}

static struct request request_of(const struct checked_call *call)
{
    enum transfer_form form = call->variant / TRANSFER_FORM_UNIT;
    const uint64_t *w = call->args;
    struct request request = {.is_memset = form >= FORM_SET_8,
                              .has_array = form >= FORM_TO_ARRAY && form <= FORM_ARRAYS};
    struct transfer *transfer = &request.transfer;
    unsigned stream_index = 1;

    switch (form) {
    case FORM_LINEAR:
        *transfer = (struct transfer){range_at(w[0], w[2]), range_at(w[1], w[2])};
        stream_index = 3;
        break;
    case FORM_PEER:
        *transfer = (struct transfer){range_at(w[0], w[4]), range_at(w[2], w[4])};
        request.fenced[0] = call_pointer(call, 1);
        request.fenced[1] = call_pointer(call, 3);
        stream_index = 5;
        break;
    case FORM_TO_ARRAY:
        transfer->from = range_at(w[2], w[3]);
        stream_index = 4;
        break;
    case FORM_FROM_ARRAY:
        transfer->to = range_at(w[0], w[3]);
        stream_index = 4;
        break;
    case FORM_ARRAYS:
        break;
    case FORM_ROWS:
        request = request_of_rows(call_pointer(call, 0));
        break;
    case FORM_LAYERS:
    case FORM_PEER_LAYERS:
        request = request_of_layers(call_pointer(call, 0), form == FORM_PEER_LAYERS);
        break;
    case FORM_SET_8:
    case FORM_SET_16:
    case FORM_SET_32:
        transfer->to = range_at(w[0], w[2] << (form - FORM_SET_8));
        stream_index = 3;
        break;
    case FORM_SET_ROWS_8:
    case FORM_SET_ROWS_16:
    case FORM_SET_ROWS_32:
        transfer->to = rows_at(w[0], w[3] << (form - FORM_SET_ROWS_8), w[4], w[1]);
        stream_index = 5;
        break;
    }
    if (call->variant & TRANSFER_IS_ASYNC)
        request.stream = call_pointer(call, stream_index);
    return request;
}

static bool moves_nothing(const struct request *request)
{
    const struct race_box *box =
        request->transfer.to.width ? &request->transfer.to : &request->transfer.from;

    return !request->has_array && (!box->width || !box->rows || !box->slices);
}

static struct race_completion prepare(const struct request *request, bool asynchronous)
{
    struct transfer_kinds kinds = transfer_prepare(&request->transfer);

    if (request->has_array)
        transfer_note_array();
    return request->is_memset ? race_memset_completion(kinds.to, asynchronous)
                              : race_copy_completion(kinds.to, kinds.from, asynchronous);
}

static cu_result transfer_async(const struct checked_call *call, const struct request *request,
                                const struct destination *destination, struct note note)
{
    cu_result result = call_proceed(call);

    if (result)
        return result;
    struct race_completion completion = prepare(request, true);

    checker_lock();
    struct race_step *step = streams_enqueue(destination, note, completion);

    transfer_report(&request->transfer, step, note.place);
    race_step_close(checker.order, step);
    if (completion.itself != RACE_UNORDERED)
        holds_review();
    checker_unlock();
    return result;
}

/* False unless the box is in a context's device memory. */
static bool locate_owner(struct race_box box, struct destination *out)
{
    const struct driver *driver = agent.driver;
    cu_context owner = NULL;
    unsigned type = 0;

    return box.width &&
           !driver->pointer_get_attribute(&type, CUDA_POINTER_MEMORY_TYPE, box.start) &&
           type == CUDA_MEMORY_DEVICE &&
           !driver->pointer_get_attribute(&owner, CUDA_POINTER_OWNER, box.start) && owner &&
           scopes_locate(owner, out);
}

static void find_fenced(struct request *request, const struct destination *destination)
{
    cu_context *fenced = request->fenced;
    struct destination to, from;
    int devices = 0;

    if (!fenced[0] && !agent.driver->device_get_count(&devices) && devices > 1 &&
        locate_owner(request->transfer.from, &from) && locate_owner(request->transfer.to, &to) &&
        to.device != from.device) {
        fenced[0] = to.scope;
        fenced[1] = from.scope;
    }
    if (fenced[0])
        fenced[2] = destination->scope;
}

/* Opens the step, and gives what a wait for it covers. */
static struct race_step *open_blocking(const struct request *request,
                                       const struct destination *destination, struct note note,
                                       struct race_clock *awaited)
{
    struct race_stream *stream = streams_get(destination);

    if (!stream)
        return NULL;
    for (size_t i = 0; i < FENCED_CONTEXTS; i++)
        if (request->fenced[i])
            scopes_snapshot(request->fenced[i], &stream->timeline.clock);
    struct race_step *step = streams_enqueue(destination, note, RACE_ASYNCHRONOUS);

    race_stream_snapshot(checker.order, stream, awaited);
    return step;
}

/* A pageable source has been read when the call returns, though its destination may not have been
 * written. The write is then a second step. */
static void finish_blocking(const struct request *request, const struct destination *destination,
                            struct note note, struct race_step *step,
                            struct race_completion completion)
{
    struct transfer rest = request->transfer;
    struct race_step *second = NULL;

    if (completion.earlier != completion.itself) {
        boxes_report(&rest.from, 1, step, (struct race_access){.site = note.place});
        rest.from.width = 0;
        step = second = streams_enqueue(
            destination, note, (struct race_completion){RACE_UNORDERED, completion.itself});
    }
    transfer_report(&rest, step, note.place);
    race_step_close(checker.order, second);
}

/* The call may block while other threads enqueue more, so it takes its place beforehand. */
static cu_result transfer_blocking(const struct checked_call *call, struct request *request,
                                   const struct destination *destination, struct note note)
{
    struct race_completion completion = RACE_ASYNCHRONOUS;
    struct race_clock awaited = {0};

    find_fenced(request, destination);
    checker_lock();
    struct race_step *step = open_blocking(request, destination, note, &awaited);

    checker_unlock();
    cu_result result = call_proceed(call);

    for (size_t i = 0; !result && i < FENCED_CONTEXTS; i++)
        if (request->fenced[i] && !scopes_locate(request->fenced[i], &(struct destination){0}))
            request->fenced[i] = NULL;
    if (!result)
        completion = prepare(request, false);
    checker_lock();
    for (size_t i = 0; !result && i < FENCED_CONTEXTS; i++)
        if (request->fenced[i])
            scopes_wait(request->fenced[i], &awaited);
    if (!result)
        finish_blocking(request, destination, note, step, completion);
    race_step_close(checker.order, step);
    if (completion.earlier != RACE_UNORDERED)
        signals_synchronised(&awaited, completion.earlier);
    checker_unlock();
    race_clock_free(&awaited);
    return scopes_note_fault(result);
}

cu_result handle_transfer(struct checked_call *call)
{
    struct request request = request_of(call);
    struct destination destination;

    if (moves_nothing(&request))
        return call_proceed(call);
    if (!streams_locate(request.stream, call->variant, &destination))
        return streams_pass_on(call, &destination);
    struct note note = {.action = request.is_memset ? ACTION_MEMSET : ACTION_COPY,
                        .call = call->name,
                        .place = place_of_call()};

    return call->variant & TRANSFER_IS_ASYNC
               ? transfer_async(call, &request, &destination, note)
               : transfer_blocking(call, &request, &destination, note);
}
