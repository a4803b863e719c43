/* The stand-in's own ordering, which the tests of `warpbee race` rely on. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "support/test.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define OK(call) assert_int_equal(call, CUDA_SUCCESS)
#define ADDRESS(pointer) ((CUdeviceptr)(uintptr_t)(pointer))

enum { PAGE = 4096 };

__typeof__(cuMemsetD32Async) cuMemsetD32Async_ptsz;

static int open_gpu(void **state __attribute__((unused)))
{
    CUcontext context;

    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context);
}

static CUstream new_stream(unsigned flags)
{
    CUstream stream;

    OK(cuStreamCreate(&stream, flags));
    return stream;
}

/* A pinned word that is 0 until the stream has run a memset. */
static unsigned *witness(CUstream stream)
{
    unsigned *word;

    OK(cuMemHostAlloc((void **)&word, sizeof *word, 0));
    *word = 0;
    OK(cuMemsetD32Async(ADDRESS(word), 1, 1, stream));
    return word;
}

TEST(the_legacy_stream_follows_blocking_streams_only)
{
    const unsigned *blocking = witness(new_stream(0)), *own = witness(CU_STREAM_PER_THREAD);
    const unsigned *non_blocking = witness(new_stream(CU_STREAM_NON_BLOCKING));

    assert_false(*blocking || *own);
    OK(cuStreamSynchronize(NULL));
    assert_true(*blocking && *own && !*non_blocking);
}

TEST(a_blocking_stream_follows_earlier_legacy_work)
{
    CUstream stream = new_stream(0);
    const unsigned *before = witness(NULL), *mine = witness(stream), *after = witness(NULL);

    OK(cuStreamSynchronize(stream));
    assert_true(*before && *mine && !*after);
}

TEST(a_twin_uses_the_threads_own_stream)
{
    unsigned *word = witness(CU_STREAM_PER_THREAD);

    OK(cuMemsetD32Async_ptsz(ADDRESS(word), 2, 1, NULL));
    OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    assert_int_equal(*word, 2);
}

TEST(a_wait_takes_the_record_of_its_time_and_outlives_the_stream)
{
    CUstream first = new_stream(CU_STREAM_NON_BLOCKING),
             second = new_stream(CU_STREAM_NON_BLOCKING);
    const unsigned *before = witness(first);
    CUevent event;

    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, first));
    OK(cuStreamWaitEvent(second, event, 0));
    const unsigned *after = witness(first);

    OK(cuEventRecord(event, first));
    OK(cuStreamDestroy_v2(first));
    OK(cuStreamSynchronize(second));
    assert_true(*before && !*after);
    OK(cuEventSynchronize(event));
    assert_true(*after);
}

static pthread_t function_thread;

static void pass_gate(void *gate)
{
    function_thread = pthread_self();
    sem_wait(gate);
}

TEST(a_host_function_holds_up_its_stream_on_another_thread)
{
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    sem_t gate;

    sem_init(&gate, 0, 0);
    OK(cuLaunchHostFunc(stream, pass_gate, &gate));
    const unsigned *after = witness(stream);

    assert_int_equal(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    assert_false(*after);
    sem_post(&gate);
    OK(cuStreamSynchronize(stream));
    assert_true(*after && !pthread_equal(function_thread, pthread_self()));
}

TEST(a_wait_for_a_value_ends_when_another_stream_writes_it)
{
    CUstream waiter = new_stream(CU_STREAM_NON_BLOCKING),
             writer = new_stream(CU_STREAM_NON_BLOCKING);
    const unsigned *flag = witness(writer);

    OK(cuStreamWaitValue32_v2(waiter, ADDRESS(flag), 2, CU_STREAM_WAIT_VALUE_GEQ));
    assert_int_equal(cuStreamQuery(waiter), CUDA_ERROR_NOT_READY);
    OK(cuStreamWriteValue32_v2(writer, ADDRESS(flag), 3, 0));
    OK(cuStreamQuery(waiter));
}

static void copy_through_protection(uint8_t *page)
{
    CUdeviceptr device;

    page[0] = 7;
    OK(cuMemAlloc_v2(&device, 1));
    assert_int_equal(mprotect(page, PAGE, PROT_NONE), 0);
    OK(cuMemcpyHtoD_v2(device, page, 1));
    OK(cuMemcpyDtoH_v2(page + 1, device, 1));
    assert_int_equal(mprotect(page, PAGE, PROT_READ | PROT_WRITE), 0);
    assert_int_equal(page[1], 7);
}

TEST(page_protection_does_not_bind_the_gpu)
{
    static const int sharings[] = {MAP_PRIVATE, MAP_SHARED};
    uint8_t *pinned;

    OK(cuMemHostAlloc((void **)&pinned, 2 * PAGE, 0));
    copy_through_protection(pinned + -ADDRESS(pinned) % PAGE);
    for (size_t i = 0; i < 2; i++) {
        void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, sharings[i] | MAP_ANONYMOUS, -1, 0);

        OK(cuMemHostRegister_v2(page, PAGE, 0));
        copy_through_protection(page);
        OK(cuMemHostUnregister(page));
    }
}

TEST(a_3d_copy_honours_origins_and_pitches)
{
    uint8_t from[2][3][4], to[2][2][2];
    CUdeviceptr device;

    for (size_t i = 0; i < sizeof from; i++)
        ((uint8_t *)from)[i] = i;
    OK(cuMemAlloc_v2(&device, sizeof to));
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = from,
                          .srcXInBytes = 2,
                          .srcY = 1,
                          .srcPitch = 4,
                          .srcHeight = 3,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = device,
                          .dstPitch = 2,
                          .dstHeight = 2,
                          .WidthInBytes = 2,
                          .Height = 2,
                          .Depth = 2};

    OK(cuMemcpy3D_v2(&copy));
    OK(cuMemcpyDtoH_v2(to, device, sizeof to));
    assert_memory_equal(to, ((uint8_t[]){6, 7, 10, 11, 18, 19, 22, 23}), sizeof to);
}

TEST(freed_memory_goes_back_to_its_own_stream_first)
{
    CUstream owner = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr first, elsewhere, again;

    OK(cuMemAllocAsync(&first, PAGE, owner));
    OK(cuMemFreeAsync(first, owner));
    OK(cuMemAllocAsync(&elsewhere, PAGE, other));
    OK(cuMemAllocAsync(&again, PAGE, owner));
    assert_true(elsewhere != first && again == first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_legacy_stream_follows_blocking_streams_only),
        cmocka_unit_test(a_blocking_stream_follows_earlier_legacy_work),
        cmocka_unit_test(a_twin_uses_the_threads_own_stream),
        cmocka_unit_test(a_wait_takes_the_record_of_its_time_and_outlives_the_stream),
        cmocka_unit_test(a_host_function_holds_up_its_stream_on_another_thread),
        cmocka_unit_test(a_wait_for_a_value_ends_when_another_stream_writes_it),
        cmocka_unit_test(page_protection_does_not_bind_the_gpu),
        cmocka_unit_test(a_3d_copy_honours_origins_and_pitches),
        cmocka_unit_test(freed_memory_goes_back_to_its_own_stream_first),
    };

    return cmocka_run_group_tests(tests, open_gpu, NULL);
}
