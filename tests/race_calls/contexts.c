/* The order that contexts give. There are two GPUs. */
#include "race_calls/stage.h"
#include "standin/controls.h"

static CUcontext enter_new_context(CUdevice device)
{
    CUcontext context;

    CHECK(cuCtxCreate_v4(&context, NULL, 0, device));
    return context;
}

static CUgreenCtx new_green(CUstream *stream)
{
    CUgreenCtx green;

    CHECK(cuGreenCtxCreate(&green, NULL, 0, 0));
    CHECK(cuGreenCtxStreamCreate(stream, green, CU_STREAM_NON_BLOCKING, 0));
    return green;
}

static void consume_elsewhere(CUstream stream)
{
    enter_new_context(0);
    consume(stream);
    CHECK(cuCtxSynchronize());
}

void context_synchronise(bool sound)
{
    produce(one);
    CUcontext second = enter_new_context(0);

    CHECK(cuCtxSynchronize());
    CHECK(cuCtxSynchronize_v2(NULL));
    CHECK(cuCtxSynchronize_v2(sound ? primary : second));
    consume_elsewhere(NULL);
}

void legacy_of_each_context(bool sound)
{
    produce(CU_STREAM_LEGACY);
    if (sound)
        CHECK(cuCtxSynchronize());
    consume_elsewhere(CU_STREAM_LEGACY);
}

void per_thread_of_each_context(bool sound)
{
    produce(CU_STREAM_PER_THREAD);
    if (sound)
        CHECK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    consume_elsewhere(CU_STREAM_PER_THREAD);
}

void context_record(bool sound)
{
    CHECK(cuCtxRecordEvent(primary, event));
    produce(one);
    if (sound)
        CHECK(cuCtxRecordEvent(primary, event));
    CHECK(cuStreamWaitEvent(other, event, 0));
    consume(other);
}

void context_wait(bool sound)
{
    produce(one);
    CHECK(cuEventRecord(event, one));
    CUcontext second = enter_new_context(0);

    CHECK(cuCtxWaitEvent(sound ? second : primary, event));
    consume(new_stream(CU_STREAM_NON_BLOCKING));
    CHECK(cuCtxSynchronize());
}

void context_end(bool sound)
{
    CUcontext second = enter_new_context(0);

    consume(NULL);
    CHECK(cuCtxDestroy_v2(sound ? second : enter_new_context(0)));
    CHECK(cuCtxSetCurrent(primary));
    produce(NULL);
}

void context_fault(bool sound)
{
    enter_new_context(0);
    consume(NULL);
    standin_crash();
    if (sound)
        EXPECT(cuStreamSynchronize(NULL) == CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK(cuCtxSetCurrent(primary));
    produce(NULL);
}

void green_synchronise(bool sound)
{
    CUstream stream, unused;
    CUcontext sibling;

    new_green(&stream);
    CHECK(cuCtxFromGreenCtx(&sibling, new_green(&unused)));
    produce(stream);
    CHECK(cuCtxSynchronize_v2(sound ? primary : sibling));
    consume(other);
}

void green_record(bool sound)
{
    CUstream stream;
    CUgreenCtx green = new_green(&stream);

    produce(sound ? stream : one);
    CHECK(cuGreenCtxRecordEvent(green, event));
    CHECK(cuStreamWaitEvent(other, event, 0));
    consume(other);
}

void green_wait(bool sound)
{
    CUstream stream;
    CUgreenCtx green = new_green(&stream);

    produce(one);
    CHECK(cuEventRecord(event, one));
    CHECK(cuGreenCtxWaitEvent(green, event));
    consume(sound ? stream : other);
}

void peer_copy_separates(bool sound)
{
    CUdeviceptr near = new_memory();
    CUcontext second = enter_new_context(1);
    CUdeviceptr far = new_memory();

    CHECK(cuCtxSetCurrent(primary));
    produce(one);
    CHECK(sound ? cuMemcpyPeer(far, second, near, primary, BYTES)
                : cuMemcpyPeerAsync(far, second, near, primary, BYTES, NULL));
    consume(other);
}

void unified_peer_copy_separates(bool sound)
{
    CUdeviceptr near = new_memory(), beside = new_memory();

    enter_new_context(1);
    CUdeviceptr far = new_memory();

    CHECK(cuCtxSetCurrent(primary));
    produce(one);
    CHECK(cuMemcpy(sound ? far : beside, near, BYTES));
    consume(other);
}
