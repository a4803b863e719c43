/* Streams, and what a capture forbids. */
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
    static unsigned long long ids;

    for (size_t i = context->streams.count; i--;)
        if (context->streams.items[i]->is_destroyed && !context->streams.items[i]->queue.count)
            stream_free(context->streams.items[i]);
    CUstream stream = calloc(1, sizeof *stream);

    require(stream && vec_push(&context->streams, stream), "out of memory");
    stream->context = context;
    stream->id = ++ids;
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

static CUstream stream_of_thread(CUcontext context)
{
    static uint64_t threads;
    static __thread uint64_t thread;

    thread = thread ? thread : ++threads;
    vec_for_each (stream, &context->streams)
        if ((*stream)->thread == thread)
            return *stream;
    CUstream stream = stream_new(context);

    stream->thread = thread;
    return stream;
}

CUresult stream_resolve(CUstream *stream)
{
    CUcontext home;

    if (*stream && *stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD)
        return context_home((*stream)->context)->fault;
    TRY(context_current(&home));
    if (*stream == CU_STREAM_PER_THREAD || (!*stream && call_is_per_thread))
        *stream = stream_of_thread(context_current_handle());
    else
        *stream = context_current_handle()->streams.items[0];
    return CUDA_SUCCESS;
}

static CUresult stream_finish(CUstream stream, bool waits)
{
    CUcontext home = context_home(stream->context);

    require(!stream->capturing, "a capturing stream is waited for");
    /* In the legacy stream, a mark follows every blocking stream. */
    if (stream == stream->context->streams.items[0])
        TRY(stream_add(stream, (struct work){0}));
    TRY(work_finish(stream_last_work(stream), NULL, waits));
    return home->fault;
}

CUresult stream_drain(CUstream stream)
{
    return stream_finish(stream, true);
}

bool context_is_stuck(CUcontext context)
{
    vec_for_each (stream, &context->streams)
        vec_for_each (work, &(*stream)->queue)
            if (work->function && context_home(context)->hung)
                return true;
    return false;
}

CUresult break_captures(CUcontext context)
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

CUresult context_query(CUcontext context, uint64_t number, bool waits)
{
    context_waits++;
    TRY(break_captures(context));
    TRY(work_finish(number, context, waits));
    return context_home(context)->fault;
}

CUresult context_drain(CUcontext context)
{
    return context_query(context, work_last_number(), true);
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    ENTER();
    if (!ctx)
        TRY(context_current(&ctx));
    require(!ctx->hung, "this would wait for ever");
    return context_drain(ctx);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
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
    if (Flags & ~CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *phStream = stream_new(context_current_handle());
    (*phStream)->flags = Flags;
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
    TRY(cuStreamCreate(phStream, flags));
    (*phStream)->priority = priority;
    return CUDA_SUCCESS;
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

/* Its work lives on without the handle. */
CUresult cuStreamDestroy_v2(CUstream hStream)
{
    ENTER();
    if ((uintptr_t)hStream <= (uintptr_t)CU_STREAM_PER_THREAD)
        return CUDA_ERROR_INVALID_HANDLE;
    if (hStream->queue.count) {
        CUstream rest = stream_new(hStream->context);

        rest->queue = hStream->queue;
        rest->flags = hStream->flags;
        rest->is_destroyed = true;
        hStream->queue = (work_list){0};
    }
    stream_free(hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    TRY(capture_check(context_home(hStream->context)));
    return stream_finish(hStream, false);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    TRY(capture_check(context_home(hStream->context)));
    CUresult result = stream_drain(hStream);

    require(result != CUDA_ERROR_NOT_READY, "this would wait for ever");
    return result;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): declarators. */
#define STREAM_GETTER(name, type, out, field)  \
    CUresult name(CUstream hStream, type *out) \
    {                                          \
        ENTER();                               \
        TRY(stream_resolve(&hStream));         \
        *out = hStream->field;                 \
        return CUDA_SUCCESS;                   \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

STREAM_GETTER(cuStreamGetFlags, unsigned, flags, flags)
STREAM_GETTER(cuStreamGetPriority, int, priority, priority)
STREAM_GETTER(cuStreamGetId, unsigned long long, streamId, id)
STREAM_GETTER(cuStreamGetDevice, CUdevice, device, context->device)
STREAM_GETTER(cuStreamGetCtx, CUcontext, pctx, context)

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx)
{
    ENTER();
    require(hStream && hStream != CU_STREAM_LEGACY, "that ends a capture on a blocking stream");
    TRY(stream_resolve(&hStream));
    *pCtx = context_home(hStream->context);
    *pGreenCtx = hStream->context->primary ? (CUgreenCtx)hStream->context : NULL;
    return CUDA_SUCCESS;
}
