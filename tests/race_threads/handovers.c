/* One thread waits for a download and another reads it, with each way to order the two. A flag
 * that the checker cannot see makes the reader come second, so no way ever has to block. */
#include <cuda_runtime_api.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <threads.h>

#include "agent/gpu.h"
#include "forward.h"
#include "pool.h"

enum { BYTES = 4096, FILLING = 7, GENERATIONS = 300 };

static CUcontext context;
static CUstream stream;
static CUdeviceptr source;
static unsigned char *pinned;
static _Atomic int stage;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, other_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_spinlock_t spinlock;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static bool signalled;

static void await_stage(int wanted)
{
    while (stage < wanted)
        usleep(100);
}

static void start_download(void)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemcpyDtoHAsync_v2(pinned, source, BYTES, stream)); // RACE
}

static void download(void)
{
    start_download();
    CHECK(cuStreamSynchronize(stream));
}

static void read_result(void)
{
    EXPECT(*(volatile unsigned char *)&pinned[100] == FILLING); // RACE
}

static void nothing(void)
{
}

static void pass_mutex(void)
{
    EXPECT(!pthread_mutex_lock(&mutex) && !pthread_mutex_unlock(&mutex));
}

static void try_mutex(void)
{
    EXPECT(!pthread_mutex_trylock(&mutex) && !pthread_mutex_unlock(&mutex));
}

static void pass_other_mutex(void)
{
    EXPECT(!pthread_mutex_lock(&other_mutex) && !pthread_mutex_unlock(&other_mutex));
}

static void pass_and_keep_mutex(void)
{
    pass_mutex();
    EXPECT(!pthread_mutex_lock(&mutex));
}

static void fail_to_lock(void)
{
    EXPECT(pthread_mutex_trylock(&mutex) == EBUSY);
}

static void pass_as_writer(void)
{
    EXPECT(!pthread_rwlock_wrlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
}

static void pass_as_reader(void)
{
    EXPECT(!pthread_rwlock_rdlock(&rwlock) && !pthread_rwlock_unlock(&rwlock));
}

static void pass_spinlock(void)
{
    EXPECT(!pthread_spin_lock(&spinlock) && !pthread_spin_unlock(&spinlock));
}

static void pass_c11_mutex(void)
{
    EXPECT(!mtx_lock(&c11_mutex) && !mtx_unlock(&c11_mutex));
}

static void post(void)
{
    EXPECT(!sem_post(&semaphore));
}

static void await_post(void)
{
    EXPECT(!sem_wait(&semaphore));
}

static void run_once(void)
{
    EXPECT(!pthread_once(&once, nothing));
}

static void meet(void)
{
    stage = 1;
    pthread_barrier_wait(&barrier);
}

/* The reader has the mutex before this wants it, so only its wait can give the edge. */
static void signal_condition(void)
{
    stage = 1;
    await_stage(2);
    EXPECT(!pthread_mutex_lock(&mutex));
    signalled = true;
    EXPECT(!pthread_cond_signal(&condition) && !pthread_mutex_unlock(&mutex));
}

static void await_condition(void)
{
    EXPECT(!pthread_mutex_lock(&mutex));
    stage = 2;
    while (!signalled)
        EXPECT(!pthread_cond_wait(&condition, &mutex));
    EXPECT(!pthread_mutex_unlock(&mutex));
}

static void query_another_stream(void)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamQuery(NULL));
}

/* The real one, which takes its locks although the stand-in cannot serve it. */
static void call_static_runtime(void)
{
    int count;

    cudaGetDeviceCount(&count);
    cudaGetLastError();
}

static const struct way {
    const char *name;
    void (*release)(void), (*acquire)(void);
} ways[] = {
    {"mutex", pass_mutex, pass_mutex},
    {"trylock", pass_mutex, try_mutex},
    {"rwlock", pass_as_writer, pass_as_reader},
    {"spinlock", pass_spinlock, pass_spinlock},
    {"c11-mutex", pass_c11_mutex, pass_c11_mutex},
    {"semaphore", post, await_post},
    {"once", run_once, run_once},
    {"barrier", meet, meet},
    {"condition", signal_condition, await_condition},
    {"flag", nothing, nothing},
    {"other-mutex", pass_mutex, pass_other_mutex},
    {"failed-trylock", pass_and_keep_mutex, fail_to_lock},
    {"drivers-lock", query_another_stream, query_another_stream},
    {"runtimes-lock", call_static_runtime, call_static_runtime},
};

static void *read_after(void *way)
{
    await_stage(1);
    ((const struct way *)way)->acquire();
    read_result();
    return NULL;
}

static void hand_over(char **arguments)
{
    const struct way *way = ways;
    pthread_t reader;

    while (strcmp(way->name, arguments[0]) != 0)
        EXPECT(++way < ways + ARRAY_COUNT(ways));
    EXPECT(!pthread_spin_init(&spinlock, 0) && !pthread_barrier_init(&barrier, NULL, 2) &&
           !sem_init(&semaphore, 0, 0) && !mtx_init(&c11_mutex, mtx_plain));
    EXPECT(!pthread_create(&reader, NULL, read_after, (void *)way));
    download();
    way->release();
    stage = 1;
    EXPECT(!pthread_join(reader, NULL));
}

static void *download_and_read(void *leaves_early)
{
    read_result();
    download();
    if (leaves_early)
        pthread_exit(NULL);
    return NULL;
}

static void *idle(void *unused)
{
    await_stage(1);
    return unused;
}

/* Only creations and joins order these threads. The idle one keeps the memory watched. */
static void generations(char **arguments __attribute__((unused)))
{
    pthread_t bystander, thread;

    EXPECT(!pthread_create(&bystander, NULL, idle, NULL));
    download();
    for (uintptr_t i = 0; i < GENERATIONS; i++) {
        EXPECT(!pthread_create(&thread, NULL, download_and_read, (void *)(i % 2)));
        EXPECT(!pthread_join(thread, NULL));
        read_result();
    }
    stage = 1;
    EXPECT(!pthread_join(bystander, NULL));
}

static void *work_in_pool(void *unused)
{
    await_stage(1);
    read_result();
    download();
    stage = 2;
    return unused;
}

/* As with a parallel region: flags alone lead into it and out of it. */
static void pooled(char **arguments __attribute__((unused)))
{
    pthread_t worker;

    EXPECT(pool_start(&worker, work_in_pool, NULL));
    download();
    stage = 1;
    await_stage(2);
    read_result();
    EXPECT(!pthread_join(worker, NULL));
}

static void *post_soon(void *neighbour)
{
    usleep(20000);
    EXPECT(!sem_post(neighbour));
    return NULL;
}

/* The kernel reads the semaphore, which lies on a watched page. */
static void beside_registered(char **arguments __attribute__((unused)))
{
    static _Alignas(BYTES) struct {
        sem_t neighbour;
        unsigned char buffer[BYTES - sizeof(sem_t)];
    } page;
    pthread_t poster;

    EXPECT(!sem_init(&page.neighbour, 0, 0));
    CHECK(cuMemHostRegister_v2(page.buffer, sizeof page.buffer, 0));
    CHECK(cuMemcpyDtoHAsync_v2(page.buffer, source, sizeof page.buffer, stream));
    EXPECT(!pthread_create(&poster, NULL, post_soon, &page.neighbour));
    EXPECT(!sem_wait(&page.neighbour) && !pthread_join(poster, NULL));
    CHECK(cuStreamSynchronize(stream));
}

/* As a tail call, it returns to whoever has called the function. */
static void post_from_stream(void *unused __attribute__((unused)))
{
    sem_post(&semaphore);
}

static void *drive_the_stream(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamSynchronize(stream));
    return unused;
}

/* The main thread never synchronises: a host function wakes it. */
static void woken(char **arguments)
{
    pthread_t driver;

    EXPECT(!sem_init(&semaphore, 0, 0));
    start_download();
    CHECK(cuLaunchHostFunc(stream, *arguments ? forward_callback : post_from_stream,
                           post_from_stream));
    EXPECT(!pthread_create(&driver, NULL, drive_the_stream, NULL));
    await_post();
    read_result();
    EXPECT(!pthread_join(driver, NULL));
}

static pthread_t made_once;

static void make_thread(void)
{
    pthread_create(&made_once, NULL, drive_the_stream, NULL); /* a tail call */
}

static void made_by_once(char **arguments __attribute__((unused)))
{
    start_download();
    EXPECT(!pthread_once(&once, make_thread) && !pthread_join(made_once, NULL));
    read_result();
}

static void unawaited(char **arguments __attribute__((unused)))
{
    start_download();
    *(volatile unsigned char *)pinned = 0;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"by", hand_over},
                                                {"generations", generations},
                                                {"woken", woken},
                                                {"made-by-once", made_by_once},
                                                {"unawaited", unawaited},
                                                {"pooled", pooled},
                                                {"neighbour", beside_registered}};

    context = gpu_open(0);
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc_v2(&source, BYTES));
    CHECK(cuMemHostAlloc((void **)&pinned, BYTES, 0));
    CHECK(cuMemsetD8Async(source, FILLING, BYTES, stream));
    return argc > 1 ? scenario_main(scenarios, ARRAY_COUNT(scenarios), argv) : 1;
}
