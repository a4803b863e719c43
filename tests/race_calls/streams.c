/* The order that streams and events give. */
#include <pthread.h>

#include "race_calls/stage.h"
#include "standin/controls.h"

CUresult cuEventRecord_ptsz(CUevent event, CUstream stream);

void stream_order(bool sound)
{
    produce(one);
    consume(sound ? one : other);
}

void legacy_follows_blocking(bool sound)
{
    produce(sound ? new_stream(CU_STREAM_DEFAULT) : one);
    consume(NULL);
}

void blocking_follows_legacy(bool sound)
{
    produce(sound ? CU_STREAM_LEGACY : new_stream(CU_STREAM_DEFAULT));
    consume(new_stream(CU_STREAM_DEFAULT));
}

void legacy_wait_joins_blocking(bool sound)
{
    produce(one);
    CHECK(cuEventRecord(event, one));
    CHECK(cuStreamWaitEvent(sound ? NULL : CU_STREAM_PER_THREAD, event, 0));
    consume(new_stream(CU_STREAM_DEFAULT));
}

/* A record in the legacy stream covers every blocking one; one in the thread's own does not. */
void per_thread_entries(bool sound)
{
    produce(sound ? CU_STREAM_PER_THREAD : new_stream(CU_STREAM_DEFAULT));
    CHECK(cuEventRecord_ptsz(event, NULL));
    CHECK(cuStreamWaitEvent(other, event, 0));
    consume(other);
}

void per_thread_follows_legacy(bool sound)
{
    produce(sound ? NULL : new_stream(CU_STREAM_DEFAULT));
    consume(CU_STREAM_PER_THREAD);
}

static void *produce_in_thread(void *stream)
{
    CHECK(cuCtxSetCurrent(primary));
    produce(stream);
    return NULL;
}

static void *consume_in_thread(void *stream)
{
    CHECK(cuCtxSetCurrent(primary));
    consume(stream);
    return NULL;
}

static void run_thread(void *(*run)(void *), CUstream stream)
{
    pthread_t thread;

    EXPECT(!pthread_create(&thread, NULL, run, stream) && !pthread_join(thread, NULL));
}

void per_thread_of_each_thread(bool sound)
{
    run_thread(produce_in_thread, CU_STREAM_PER_THREAD);
    run_thread(consume_in_thread, sound ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD);
}

void stream_synchronise(bool sound)
{
    produce(one);
    CHECK(cuStreamSynchronize(sound ? one : other));
    consume(other);
}

void legacy_synchronise(bool sound)
{
    produce(sound ? new_stream(CU_STREAM_DEFAULT) : one);
    CHECK(cuStreamSynchronize(NULL));
    consume(other);
}

void stream_query(bool sound)
{
    if (!sound)
        stall_stream(one);
    produce(one);
    if (sound)
        POLL(cuStreamQuery(one));
    else
        EXPECT(cuStreamQuery(one) == CUDA_ERROR_NOT_READY);
    consume(other);
}

static void produce_in_one(void)
{
    produce(one);
}

void synchronise_misses_later_work(bool sound)
{
    interpose("cuStreamSynchronize", produce_in_one);
    CHECK(cuStreamSynchronize(one));
    if (sound)
        CHECK(cuStreamSynchronize(one));
    consume(other);
}

void reused_stream(bool sound)
{
    produce(one);
    if (sound)
        CHECK(cuStreamSynchronize(one));
    CHECK(cuStreamDestroy_v2(one));
    consume(new_stream(CU_STREAM_NON_BLOCKING));
}

/* It may get the handle of one that was known to be of the other kind. */
void unseen_stream(bool sound)
{
    CUstream stream = new_stream(sound ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT);

    CHECK(cuStreamSynchronize(stream));
    CHECK(cuStreamDestroy_v2(stream));
    produce(standin_create_stream_unseen(sound ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING));
    consume(NULL);
}

void event_wait(bool sound)
{
    produce(one);
    if (sound)
        CHECK(cuEventRecordWithFlags(event, one, CU_EVENT_RECORD_DEFAULT));
    CHECK(cuStreamWaitEvent(other, event, 0));
    CHECK(cuEventRecord(event, one));
    consume(other);
}

void event_overwritten(bool sound)
{
    produce(one);
    CHECK(cuEventRecord(event, one));
    CHECK(cuEventRecord(event, sound ? one : NULL));
    CHECK(cuStreamWaitEvent(other, event, 0));
    consume(other);
}

void event_query(bool sound)
{
    if (!sound)
        stall_stream(one);
    produce(one);
    CHECK(cuEventRecord(event, one));
    if (sound)
        POLL(cuEventQuery(event));
    else
        EXPECT(cuEventQuery(event) == CUDA_ERROR_NOT_READY);
    consume(other);
}

void event_synchronise(bool sound)
{
    CHECK(cuEventRecord(event, one));
    produce(one);
    if (sound)
        CHECK(cuEventRecord(event, one));
    CHECK(cuEventSynchronize(event));
    consume(other);
}

void elapsed_time(bool sound)
{
    CUevent start;
    float time;

    CHECK(cuEventCreate(&start, 0));
    CHECK(cuEventRecord(start, one));
    if (!sound)
        stall_stream(one);
    produce(one);
    CHECK(cuEventRecord(event, one));
    if (sound)
        POLL(cuEventElapsedTime_v2(&time, start, event));
    else
        EXPECT(cuEventElapsedTime_v2(&time, start, event) == CUDA_ERROR_NOT_READY);
    consume(other);
}

void reused_event(bool sound)
{
    produce(one);
    CHECK(cuEventRecord(event, one));
    if (sound)
        CHECK(cuStreamWaitEvent(other, event, 0));
    CHECK(cuEventDestroy_v2(event));
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuStreamWaitEvent(other, event, 0));
    consume(other);
}

/* The other process could wait for ours and then record its own. */
void shared_events(bool sound)
{
    CUipcEventHandle handle;
    CUevent ours, theirs;

    CHECK(cuEventCreate(&ours, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
    CHECK(cuIpcGetEventHandle(&handle, ours));
    CHECK(cuIpcOpenEventHandle(&theirs, handle));
    produce(one);
    CHECK(cuEventRecord(sound ? ours : event, one));
    CHECK(cuStreamWaitEvent(other, theirs, 0));
    consume(other);
}

/* In the capture, `other` follows a record in `one`; outside, it does not. The capture survives the
 * checker's first look at each stream. */
void captured_work(bool sound)
{
    CUstream origin = new_stream(CU_STREAM_DEFAULT), unseen = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr beside = new_memory();
    CUgraph graph;

    produce(one);
    CHECK(cuEventRecord(event, one));
    CHECK(cuStreamBeginCapture_v2(origin, CU_STREAM_CAPTURE_MODE_GLOBAL));
    consume(origin);
    CHECK(cuEventRecord(event, origin));
    CHECK(cuStreamWaitEvent(other, event, 0));
    consume(other);
    CHECK(cuEventRecord(event, other));
    CHECK(cuStreamWaitEvent(origin, event, 0));
    CHECK(cuMemsetD8Async(beside, 0, BYTES, unseen));
    CHECK(cuStreamEndCapture(origin, &graph));
    CHECK(cuGraphDestroy(graph));
    if (!sound)
        consume(other);
}

void refused_calls(bool sound)
{
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = data,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = pinned,
                          .WidthInBytes = 8,
                          .Height = 2};

    produce(CU_STREAM_LEGACY);
    EXPECT(cuMemcpy2DAsync_v2(&rows, other) == CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuMemcpy2D_v2(&rows) == CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuEventRecordWithFlags(event, NULL, CU_EVENT_RECORD_EXTERNAL) != CUDA_SUCCESS);
    EXPECT(cuEventSynchronize(NULL) == CUDA_ERROR_INVALID_HANDLE);
    EXPECT(cuStreamDestroy_v2(CU_STREAM_LEGACY) == CUDA_ERROR_INVALID_HANDLE);
    CHECK(cuMemcpyDtoH_v2(pinned, data, 0));
    CHECK(cuStreamWaitEvent(other, event, 0));
    consume(sound ? NULL : other);
}
