/* Host functions and callbacks. They run one at a time on a thread of the driver, without its lock.
 */
#include <pthread.h>
#include <semaphore.h>

#include "standin/standin.h"

struct job {
    struct work work;
    CUresult status;
};

static VEC(struct job) jobs;
static sem_t job_count;
static __thread bool is_mine;

bool is_driver_thread(void)
{
    return is_mine;
}

static _Noreturn void *serve(void *unused __attribute__((unused)))
{
    is_mine = true;
    for (;;) {
        if (sem_wait(&job_count))
            continue;
        driver_lock();
        struct job job = jobs.items[0];

        vec_remove(&jobs, 0);
        driver_unlock();
        if (job.work.callback)
            job.work.callback(job.work.callback_stream, job.status, job.work.data);
        else
            job.work.host_function(job.work.data);
        driver_lock();
        work_end(job.work.number);
        driver_unlock();
    }
}

void host_function_begin(const struct work *work, CUresult status)
{
    require(vec_push(&jobs, (struct job){*work, status}), "out of memory");
    sem_post(&job_count);
}

static CUresult enqueue(CUstream stream, struct work work)
{
    static bool has_thread;
    pthread_t thread;

    if (!work.host_function && !work.callback)
        return CUDA_ERROR_INVALID_VALUE;
    if (!has_thread)
        require(!sem_init(&job_count, 0, 0) && !pthread_create(&thread, NULL, serve, NULL) &&
                    !pthread_detach(thread),
                "no thread");
    has_thread = true;
    return stream_add(stream, work);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    ENTER();
    TRY(stream_resolve(&hStream));
    return enqueue(hStream, (struct work){.host_function = fn, .data = userData});
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData,
                             unsigned flags)
{
    struct work work = {.callback = callback, .callback_stream = hStream, .data = userData};

    ENTER();
    TRY(stream_resolve(&hStream));
    if (hStream->capturing)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return flags ? CUDA_ERROR_INVALID_VALUE : enqueue(hStream, work);
}
