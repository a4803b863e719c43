/* Makes and ends streams, events and threads, and fails if the heap grows with their number. */
#include <malloc.h>
#include <pthread.h>

#include "agent/program.h"

/* The stand-in keeps each thread's own stream, in fewer bytes than this. */
enum { ROUNDS = 1000, BYTES_A_ROUND = 160 };

static CUcontext context;
static CUdeviceptr data;

static void do_nothing(void *unused)
{
    (void)unused;
}

static void *use_handles(void *unused)
{
    CUstream stream;
    CUevent event;

    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamQuery(CU_STREAM_PER_THREAD));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuMemsetD8Async(data, 0, 1, stream));
    CHECK(cuLaunchHostFunc(stream, do_nothing, NULL));
    CHECK(cuEventRecord(event, stream));
    CHECK(cuEventSynchronize(event));
    CHECK(cuEventDestroy_v2(event));
    CHECK(cuStreamDestroy_v2(stream));
    return unused;
}

static size_t heap_after_rounds(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        pthread_t thread;

        EXPECT(!pthread_create(&thread, NULL, use_handles, NULL) && !pthread_join(thread, NULL));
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

    printf("the heap went from %zu to %zu bytes\n", before, after);
    fflush(stdout);
    EXPECT(after < before + (size_t)ROUNDS * BYTES_A_ROUND);
    return 0;
}
