/* Streams, events and capture. */
#include "standin/standin.h"

enum { GREATEST_PRIORITY = -5 };

static __thread CUstreamCaptureMode capture_mode;
static unsigned context_waits;

unsigned standin_context_waits(void)
{
    return context_waits;
}

CUstream stream_new(CUcontext context)
{
    CUstream stream = calloc(1, sizeof *stream);

    require(stream && vec_push(&context->streams, stream), "out of memory");
    stream->context = context;
    return stream;
}

void stream_free(CUstream stream)
{
    CUcontext context = stream->context;

    vec_for_each (place, &context->streams)
        if (*place == stream)
            *place = context->streams.items[--context->streams.count];
    vec_for_each (work, &stream->queue)
        free(work->staged);
    vec_free(&stream->queue);
    free(stream);
}

CUresult stream_resolve(CUstream *stream)
{
    CUcontext home;

    if (*stream && *stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD)
        return context_home((*stream)->context)->fault;
    TRY(context_current(&home));
    *stream = context_current_handle()->streams.items[0];
    return CUDA_SUCCESS;
}

CUresult stream_add(CUstream stream, struct work work)
{
    static uint64_t last_number;

    work.number = ++last_number;
    require(vec_push(&stream->queue, work), "out of memory");
    return CUDA_SUCCESS;
}

uint64_t stream_last_work(CUstream stream)
{
    return stream->queue.count ? stream->queue.items[stream->queue.count - 1].number : 0;
}

static CUstream stream_with(CUcontext context, uint64_t number)
{
    vec_for_each (stream, &context->streams)
        vec_for_each (work, &(*stream)->queue)
            if (work->number == number)
                return *stream;
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): work waits only for earlier work. */
static void run_up_to(CUstream stream, uint64_t number)
{
    CUcontext home = context_home(stream->context);
    work_list *queue = &stream->queue;

    while (queue->count && queue->items[0].number <= number) {
        struct work work = queue->items[0];
        CUstream other = work.awaited ? stream_with(stream->context, work.awaited) : NULL;

        memmove(queue->items, queue->items + 1, --queue->count * sizeof work);
        if (other)
            run_up_to(other, work.awaited);
        if (!home->fault && work.function)
            home->fault = work_run(&work);
        else if (!home->fault && work.size)
            memcpy(work.to, work.from, work.size);
        free(work.staged);
    }
}

static bool stream_is_stuck(CUstream stream)
{
    vec_for_each (work, &stream->queue)
        if (work->function && context_home(stream->context)->hung)
            return true;
    return false;
}

CUresult stream_drain(CUstream stream)
{
    CUcontext home = context_home(stream->context);

    require(!stream->capturing, "a capturing stream is waited for");
    if (stream_is_stuck(stream))
        return CUDA_ERROR_NOT_READY;
    run_up_to(stream, UINT64_MAX);
    return home->fault;
}

bool context_is_stuck(CUcontext context)
{
    vec_for_each (stream, &context->streams)
        if (stream_is_stuck(*stream))
            return true;
    return false;
}

static CUresult break_captures(CUcontext context)
{
    CUresult result = CUDA_SUCCESS;

    vec_for_each (stream, &context->streams) {
        if ((*stream)->capturing) {
            (*stream)->capture_broken = true;
            result = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        }
    }
    return result;
}

CUresult capture_check(CUcontext context)
{
    return capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED ? CUDA_SUCCESS : break_captures(context);
}

CUresult context_drain(CUcontext context)
{
    context_waits++;
    TRY(break_captures(context));
    vec_for_each (stream, &context->streams)
        TRY(stream_drain(*stream));
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER_CONTEXT(context);
    require(!context->hung, "this would wait for ever");
    return context_drain(context);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER();
    CUstreamCaptureMode before = capture_mode;

    if (!context_current_handle())
        return CUDA_ERROR_INVALID_CONTEXT;
    capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    ENTER_CONTEXT(context);
    require(Flags == CU_STREAM_NON_BLOCKING, "the stream would wait for the default one");
    *phStream = stream_new(context_current_handle());
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    ENTER_CONTEXT(context);
    *leastPriority = 0;
    *greatestPriority = GREATEST_PRIORITY;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    require(priority >= GREATEST_PRIORITY && priority <= 0, "no such priority");
    return cuStreamCreate(phStream, flags);
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    *captureStatus = !hStream->capturing       ? CU_STREAM_CAPTURE_STATUS_NONE
                     : hStream->capture_broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                               : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream hStream)
{
    ENTER();
    stream_drain(hStream);
    stream_free(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    TRY(capture_check(context_home(hStream->context)));
    return stream_drain(hStream);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    CUresult result = cuStreamQuery(hStream);

    require(result != CUDA_ERROR_NOT_READY, "this would wait for ever");
    return result;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    *pctx = hStream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx)
{
    ENTER();
    require(hStream && hStream != CU_STREAM_LEGACY, "that ends a capture on a blocking stream");
    TRY(stream_resolve(&hStream));
    *pCtx = context_home(hStream->context);
    *pGreenCtx = hStream->context->primary ? (CUgreenCtx)hStream->context : NULL;
    return CUDA_SUCCESS;
}

struct CUevent_st {
    CUcontext context;
    bool recorded;   /* in the whole context */
    CUstream stream; /* or in this */
    uint64_t work;   /* after this */
};

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    ENTER_CONTEXT(context);
    require(Flags == CU_EVENT_DISABLE_TIMING, "timing is not modelled");
    *phEvent = memory_new(context, sizeof **phEvent, MEMORY_PINNED);
    **phEvent = (struct CUevent_st){.context = context};
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    ENTER();
    require(hEvent->context == hCtx, "the event is another context's");
    hEvent->recorded = true;
    return hCtx->fault ? hCtx->fault : break_captures(hCtx);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    require(hEvent->context == context_home(hStream->context), "the event is another context's");
    hEvent->recorded = false;
    hEvent->stream = hStream;
    hEvent->work = stream_last_work(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    require(!Flags && !hEvent->recorded && !hStream->capturing, "not modelled");
    return stream_add(hStream, (struct work){.awaited = hEvent->work});
}

CUresult cuEventDestroy_v2(CUevent hEvent)
{
    ENTER();
    memory_delete(hEvent->context, hEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    CUresult result = cuEventQuery(hEvent);

    require(result != CUDA_ERROR_NOT_READY, "this would wait for ever");
    return result;
}

CUresult cuEventQuery(CUevent hEvent)
{
    ENTER();
    if (!hEvent->recorded && hEvent->stream)
        return cuStreamQuery(hEvent->stream);
    return hEvent->recorded ? context_drain(hEvent->context) : CUDA_SUCCESS;
}
