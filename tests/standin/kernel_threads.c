/* With STANDIN_EAGER, kernels run beside the host and each other. */
#include <pthread.h>

#include "standin/standin.h"

static void *run(void *argument)
{
    struct work *work = argument;

    driver_lock();
    CUcontext context = work->function->module->context;
    CUresult fault = work_run(work);

    context->fault = context->fault ? context->fault : fault;
    context->running_kernels--;
    work_end(work->number);
    free(work);
    driver_unlock();
    return NULL;
}

void kernel_begin(const struct work *work)
{
    struct work *copy = malloc(sizeof *copy);
    pthread_t thread;

    require(copy, "out of memory");
    *copy = *work;
    work->function->module->context->running_kernels++;
    require(!pthread_create(&thread, NULL, run, copy) && !pthread_detach(thread), "no thread");
}

void kernels_await(CUcontext context)
{
    while (context->running_kernels)
        call_pause();
}
