/* Events. A record is a mark in its stream. */
#include "standin/standin.h"

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    ENTER_CONTEXT(context);
    *phEvent = memory_new(context, sizeof **phEvent, MEMORY_DRIVER);
    **phEvent = (struct CUevent_st){.context = context, .flags = Flags};
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent hEvent)
{
    ENTER();
    memory_delete(hEvent->context, hEvent);
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    ENTER();
    require(hEvent->context == hCtx, "the event is another context's");
    hEvent->whole_context = hCtx;
    hEvent->work = work_last_number();
    return hCtx->fault ? hCtx->fault : break_captures(hCtx);
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    ENTER();
    if (!hEvent)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(stream_resolve(&hStream));
    if (hEvent->context != context_home(hStream->context))
        return CUDA_ERROR_INVALID_HANDLE;
    if (hStream->capturing)
        return capture_record(hStream, hEvent, flags);
    hEvent->capture.graph = NULL;
    if (flags)
        return CUDA_ERROR_ILLEGAL_STATE;
    TRY(stream_add(hStream, (struct work){0}));
    hEvent->whole_context = NULL;
    hEvent->work = stream_last_work(hStream);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    return cuEventRecordWithFlags(hEvent, hStream, 0);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    ENTER();
    if (!hEvent)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(stream_resolve(&hStream));
    if (capture_involves(hStream, hEvent))
        return capture_wait(hStream, hEvent, Flags);
    if (Flags)
        return CUDA_ERROR_ILLEGAL_STATE;
    return stream_add(
        hStream, (struct work){.awaited = hEvent->work, .awaited_context = hEvent->whole_context});
}

/* Streams that are made later do not wait. */
CUresult cuCtxWaitEvent(CUcontext hCtx, CUevent hEvent)
{
    ENTER();
    TRY(break_captures(hCtx));
    vec_for_each (stream, &hCtx->streams)
        TRY(cuStreamWaitEvent(*stream, hEvent, 0));
    return CUDA_SUCCESS;
}

static CUresult event_finish(CUevent event, bool waits)
{
    if (!event)
        return CUDA_ERROR_INVALID_HANDLE;
    CUcontext context = event->context;

    if (event->whole_context)
        return context_query(context, event->work, waits);
    if (!event->work)
        return CUDA_SUCCESS;
    TRY(context->fault);
    TRY(capture_check(context));
    TRY(work_finish(event->work, NULL, waits));
    return context->fault;
}

CUresult cuEventQuery(CUevent hEvent)
{
    ENTER();
    return event_finish(hEvent, false);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    ENTER();
    CUresult result = event_finish(hEvent, true);

    require(result != CUDA_ERROR_NOT_READY, "this would wait for ever");
    return result;
}

/* Each piece of work counts as a millisecond. */
CUresult cuEventElapsedTime_v2(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    ENTER();
    if (!hStart->work || !hEnd->work || (hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING)
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(event_finish(hStart, false));
    TRY(event_finish(hEnd, false));
    *pMilliseconds = (float)(int64_t)(hEnd->work - hStart->work);
    return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    return cuEventElapsedTime_v2(pMilliseconds, hStart, hEnd);
}
