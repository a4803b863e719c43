/* The order that host functions, values and semaphores give. */
#include <semaphore.h>

#include "race_calls/stage.h"

static volatile uint8_t seen;

static void read_download(void *bytes)
{
    seen = *(volatile uint8_t *)bytes; /* RACE */
}

void host_function(bool sound)
{
    CHECK(cuMemcpyDtoHAsync_v2(pinned, data, BYTES, one)); /* RACE */
    CHECK(cuLaunchHostFunc(sound ? one : other, read_download, pinned));
}

static void fill_upload(CUstream stream, CUresult status, void *bytes)
{
    EXPECT(stream == one && status == CUDA_SUCCESS);
    *(volatile uint8_t *)bytes = 7; /* RACE */
}

void callback(bool sound)
{
    CHECK(cuStreamAddCallback(one, fill_upload, pinned, 0));
    CHECK(cuMemcpyHtoDAsync_v2(data, pinned, BYTES, sound ? one : other)); /* RACE */
    CHECK(cuCtxSynchronize());
    EXPECT(*pinned == 7);
}

static void wake(void *semaphore)
{
    EXPECT(!sem_post(semaphore));
}

void host_function_wakes(bool sound)
{
    static sem_t done;

    EXPECT(!sem_init(&done, 0, 0));
    if (sound)
        produce(one);
    CHECK(cuLaunchHostFunc(one, wake, &done));
    if (!sound)
        produce(one);
    /* The stand-in runs nothing unasked. This fails, and so gives no edge. */
    stall_stream(one);
    do
        EXPECT(cuStreamQuery(one) == CUDA_ERROR_NOT_READY);
    while (sem_trywait(&done));
    consume(other);
}

static CUdeviceptr new_word(void)
{
    CUdeviceptr word = new_memory();

    CHECK(cuMemsetD8_v2(word, 0, BYTES));
    CHECK(cuCtxSynchronize());
    return word;
}

void value_count(bool sound)
{
    CUdeviceptr word = new_word();

    CHECK(cuStreamWriteValue32_v2(one, word, 1, 0));
    produce(one);
    CHECK(cuStreamWriteValue32_v2(one, word, 2, 0));
    CHECK(cuStreamWriteValue32_v2(one, word, 3, 0));
    CHECK(cuStreamWaitValue32_v2(other, word, sound ? 2 : 1, CU_STREAM_WAIT_VALUE_GEQ));
    consume(other);
}

void value_batch(bool sound)
{
    CUdeviceptr word = new_word();
    CUstreamBatchMemOpParams operations[] = {
        {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_64, word + 8, .value64 = UINT64_C(1) << 40}},
        {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_64, word + 8 * sound,
                       .value64 = UINT64_C(1) << 40, CU_STREAM_WAIT_VALUE_AND}},
    };

    CHECK(cuStreamWriteValue64_v2(one, word, UINT64_C(1) << 40, 0));
    produce(one);
    CHECK(cuStreamBatchMemOp_v2(one, 1, operations, 0));
    CHECK(cuStreamBatchMemOp_v2(
        other, 2,
        (CUstreamBatchMemOpParams[]){
            {.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, word + 16, .value = 1}},
            operations[1]},
        0));
    consume(other);
}

/* Work behind the wait goes unchecked until the write comes, and no longer. */
static void await_then_write(CUdeviceptr word)
{
    CHECK(cuStreamWaitValue32_v2(other, word, 1, CU_STREAM_WAIT_VALUE_EQ));
    consume(other);
    produce(one);
    CHECK(cuStreamWriteValue32_v2(one, word, 1, 0));
}

void value_awaited_first(bool sound)
{
    await_then_write(new_word());
    if (!sound)
        produce(one);
    consume(other);
}

void value_comes_again(bool sound)
{
    CUdeviceptr word = new_word();

    CHECK(cuStreamWriteValue32_v2(one, word, 1, 0));
    CHECK(cuStreamWaitValue32_v2(other, word, 1, CU_STREAM_WAIT_VALUE_EQ));
    CHECK(cuMemsetD32Async(word, 0, 1, other));
    CHECK(cuStreamSynchronize(other));
    await_then_write(word);
    if (!sound)
        produce(one);
    consume(other);
}

/* The wait's stream reaches a third one through an event. */
void value_from_elsewhere(bool sound)
{
    CUstream third = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr word = new_word();

    CHECK(cuStreamWaitValue32_v2(other, word, 1, CU_STREAM_WAIT_VALUE_GEQ));
    CHECK(cuEventRecord(event, other));
    CHECK(cuStreamWaitEvent(third, event, 0));
    consume(third);
    produce(one);
    CHECK(cuMemsetD32Async(word, 1, 1, one));
    CHECK(cuStreamSynchronize(third));
    consume(third);
    if (!sound)
        produce(one);
}

void value_for_the_host(bool sound)
{
    produce(one);
    CHECK(cuStreamWriteValue32_v2(one, (uintptr_t)pinned, 1, 0));
    seen = *(volatile uint8_t *)pinned;
    consume(sound ? one : other);
}

void semaphore(bool sound)
{
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC kind = {
        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD};
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS signals[] = {{.params.fence.value = 1},
                                                       {.params.fence.value = 2}};
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS waits[] = {{.params.fence.value = 1},
                                                   {.params.fence.value = sound ? 2 : 1}};
    CUexternalSemaphore handles[2];

    CHECK(cuImportExternalSemaphore(&handles[0], &kind));
    CHECK(cuImportExternalSemaphore(&handles[1], &kind));
    CHECK(cuSignalExternalSemaphoresAsync(&handles[0], signals, 1, NULL));
    CHECK(cuSignalExternalSemaphoresAsync(&handles[1], signals, 1, one));
    produce(one);
    CHECK(cuSignalExternalSemaphoresAsync(&handles[1], signals + 1, 1, one));
    CHECK(cuWaitExternalSemaphoresAsync(handles, waits, 2, other));
    consume(other);
}
