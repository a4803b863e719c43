/* The order in which work runs. Nothing does until somebody asks for it, and then only what that
 * follows. */
#include "standin/standin.h"

enum progress { DONE, PENDING, HUNG };

static uint64_t last_number;

uint64_t work_last_number(void)
{
    return last_number;
}

CUresult stream_add(CUstream stream, struct work work)
{
    if (stream->capturing)
        return capture_work(stream, &work);
    work.number = ++last_number;
    require(vec_push(&stream->queue, work), "out of memory");
    return CUDA_SUCCESS;
}

uint64_t stream_last_work(CUstream stream)
{
    return stream->queue.count ? stream->queue.items[stream->queue.count - 1].number : 0;
}

CUstream work_stream(uint64_t number)
{
    for_each_context(context) vec_for_each (stream, &context->streams)
        vec_for_each (work, &(*stream)->queue) if (work->number == number) return *stream;
    return NULL;
}

static bool follow_each_other(CUstream one, CUstream other)
{
    CUstream legacy = one->context->streams.items[0];

    return (one == legacy) != (other == legacy) &&
           !((one->flags | other->flags) & CU_STREAM_NON_BLOCKING);
}

/* NOLINTBEGIN(misc-no-recursion): work waits only for earlier work, and has_begun ends the rest. */
static enum progress advance_stream(CUstream stream, uint64_t number);

static enum progress advance(uint64_t number, CUcontext all)
{
    enum progress worst = DONE;

    if (!all) {
        CUstream stream = number ? work_stream(number) : NULL;

        return stream ? advance_stream(stream, number) : DONE;
    }
    vec_for_each (stream, &all->streams)
        worst = max_u64(worst, advance_stream(*stream, number));
    return worst;
}

static enum progress advance_earlier(CUstream stream, const struct work *work)
{
    enum progress worst = advance(work->awaited, work->awaited_context);

    vec_for_each (other, &stream->context->streams)
        if (follow_each_other(stream, *other))
            worst = max_u64(worst, advance_stream(*other, work->number));
    return worst;
}

/* Any other stream may be the one to write the value. */
static enum progress await_value(CUstream stream, struct work *work)
{
    work->has_begun = true;
    if (!value_has_arrived(work))
        advance(last_number, stream->context);
    work->has_begun = false;
    return value_has_arrived(work) ? DONE : PENDING;
}

static enum progress perform(CUstream stream, struct work *work)
{
    CUcontext home = context_home(stream->context);

    if (work->callback || (work->host_function && !home->fault)) {
        work->has_begun = true;
        host_function_begin(work, home->fault);
        return PENDING;
    }
    if (work->function && home->hung)
        return HUNG;
    if (home->fault)
        return DONE;
    if (work->waits_for_value)
        return await_value(stream, work);
    if (work->function && driver_is_eager()) {
        work->has_begun = true;
        kernel_begin(work);
        return PENDING;
    }
    if (work->function)
        home->fault = work_run(work);
    else
        transfer_run(work);
    return DONE;
}

static enum progress advance_stream(CUstream stream, uint64_t number)
{
    work_list *queue = &stream->queue;

    while (queue->count && queue->items->number <= number) {
        struct work *work = queue->items;

        if (work->has_begun)
            return PENDING;
        work->has_begun = true;
        enum progress progress = advance_earlier(stream, work);

        work->has_begun = false;
        if (progress || (progress = perform(stream, work)))
            return progress;
        free(work->staged);
        vec_remove(queue, 0);
    }
    return DONE;
}
/* NOLINTEND(misc-no-recursion) */

CUresult work_finish(uint64_t number, CUcontext all, bool waits)
{
    enum progress progress;

    while ((progress = advance(number, all)) == PENDING && waits)
        call_pause();
    return progress ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

void work_hurry(void)
{
    if (driver_is_eager())
        for_each_context(context) advance(last_number, context);
}

void work_end(uint64_t number)
{
    CUstream stream = work_stream(number);

    if (stream)
        vec_remove(&stream->queue, 0);
    work_hurry();
    call_wake();
}
