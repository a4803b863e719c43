/* Makes and ends streams, events and threads, and prints how the heap grows with each round. */
#include <malloc.h>
#include <pthread.h>

#include "agent/program.h"

enum { ROUNDS = 300 };

static CUcontext context;
static CUdeviceptr data;

static void do_nothing(void *unused)
{
    (void)unused;
}

static void *use_own_stream(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamQuery(CU_STREAM_PER_THREAD));
    return unused;
}

static void use_handles(void)
{
    CUstream stream;
    CUevent event;

    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuMemsetD8Async(data, 0, 1, stream));
    CHECK(cuLaunchHostFunc(stream, do_nothing, NULL));
    CHECK(cuEventRecord(event, stream));
    CHECK(cuEventSynchronize(event));
    CHECK(cuEventDestroy_v2(event));
    CHECK(cuStreamDestroy_v2(stream));
}

static size_t heap_after_rounds(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        pthread_t thread;

        EXPECT(!pthread_create(&thread, NULL, use_own_stream, NULL) && !pthread_join(thread, NULL));
        use_handles();
    }
    return mallinfo2().uordblks;
}

int main(void)
{
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAlloc_v2(&data, 1));
    size_t before = heap_after_rounds(), after = heap_after_rounds();

    printf("growth %zu\n", after > before ? (after - before) / ROUNDS : 0);
    return 0;
}
