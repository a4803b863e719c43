/* For how long, and for what, memory is watched. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "transfers.h"

static volatile char *memory;
static volatile char sink;

static void start(size_t size)
{

    open_gpu();
    memory = pinned(size);
}

static void run_kernel(const char *name, uint64_t argument)
{
    static CUmodule module;

    module = module ? module : module_from("kernels.cubin");
    CHECK(cuLaunchKernel(function_of(module, name), 1, 1, 1, 1, 1, 1, 0, stream,
                         (void *[]){&argument}, NULL));
}

/* Whether the page is protected, asked in a way that no hook sees. */
static bool is_closed(const volatile char *address, bool for_writes)
{
    long number = for_writes ? SYS_getrlimit : SYS_access, result;

    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "0"(number), "D"(for_writes ? NULL : address),
                       "S"(for_writes ? address : NULL)
                     : "rcx", "r11", "memory");
    return result == -EFAULT;
}

static void uploads(char **arguments)
{
    (void)arguments;
    start(3 * PAGE);
    UPLOAD((char *)memory, 64); /* UPLOAD */
    sink = memory[0];
    memory[64] = 1;
    EXPECT(is_closed(memory, true) && !is_closed(memory + 2 * PAGE, true));
    memory[63] = 1; /* UPLOAD */
    WAIT();
    EXPECT(!is_closed(memory, true));
}

/* More ranges than an allocation keeps apart. */
static void many_ranges(char **arguments)
{
    (void)arguments;
    start(200 * PAGE);
    for (size_t i = 0; i < 100; i++)
        DOWNLOAD((char *)memory + i * 37 % 100 * 2 * PAGE, 8); /* MANY */
    for (size_t i = 0; i < 100; i++)
        EXPECT(is_closed(memory + i * 2 * PAGE, false));
    sink = memory[74 * PAGE + 7]; /* MANY */
    WAIT();
    for (size_t i = 0; i < 200; i++)
        EXPECT(!is_closed(memory + i * PAGE, false));
}

static void parameter(char **arguments)
{
    (void)arguments;
    start(PAGE);
    run_kernel("store", (uintptr_t)memory + 8);
    sink = memory[12];
    sink = memory[11]; /* PARAMETER */
    WAIT();
}

static void hidden_pointer(char **arguments)
{
    (void)arguments;
    start(PAGE);
    CHECK(cuMemcpyHtoD_v2(device, (const void *)&memory, sizeof memory));
    CHECK(cuCtxSynchronize());
    run_kernel("store_through", device);
    sink = memory[0]; /* HIDDEN */
    WAIT();
}

static void polling(char **arguments)
{
    (void)arguments;
    start(PAGE);
    run_kernel("raise_flag", (uintptr_t)memory);
    for (int i = 0; i < 5000; i++)
        sink = (char)*(volatile int *)memory;
    WAIT();
}

static void budget(char **arguments)
{
    (void)arguments;
    start(PAGE);
    DOWNLOAD((char *)memory, 1);
    for (unsigned i = 0; is_closed(memory, false); i++)
        sink = memory[1 + i % 100];
    WAIT();
    DOWNLOAD((char *)memory, 1); /* AGAIN */
    sink = memory[0];            /* AGAIN */
    WAIT();
}

static _Atomic int phase;

static void *wait_and_stay(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    WAIT();
    for (phase = 1; phase == 1;)
        sched_yield();
    return unused;
}

static void another_thread_waits(char **arguments)
{
    pthread_t thread;

    (void)arguments;
    start(PAGE);
    DOWNLOAD((char *)memory, 1); /* LINGERS */
    EXPECT(!pthread_create(&thread, NULL, wait_and_stay, NULL));
    while (!phase)
        sched_yield();
    sink = memory[0]; /* LINGERS */
    for (unsigned i = 0; is_closed(memory, false); i++)
        sink = memory[1 + i % 100];
    phase = 2;
    pthread_join(thread, NULL);
}

static void read_in_function(void *unused)
{
    (void)unused;
    sink = memory[0]; /* LATER */
}

/* The function has returned before the download is enqueued, but nothing says so. */
static void later_work(char **arguments)
{
    CUstream first;
    pthread_t thread;

    (void)arguments;
    start(PAGE);
    first = stream;
    CHECK(cuLaunchHostFunc(first, read_in_function, NULL));
    EXPECT(!pthread_create(&thread, NULL, wait_and_stay, NULL));
    while (!phase)
        sched_yield();
    CHECK(cuStreamCreate(&first, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemcpyDtoHAsync_v2((char *)memory, device, 1, first)); /* LATER */
    CHECK(cuCtxSynchronize());
    phase = 2;
    pthread_join(thread, NULL);
}

static void post(void *semaphore)
{
    sem_post(semaphore);
}

/* The thread follows the download with no call that says so. */
static void woken_by_function(char **arguments)
{
    static sem_t done;

    (void)arguments;
    start(PAGE);
    sem_init(&done, 0, 0);
    DOWNLOAD((char *)memory, 1);
    CHECK(cuLaunchHostFunc(stream, post, &done));
    /* The stand-in runs work when asked about it, and this keeps the answer from being yes. */
    CHECK(cuStreamWaitValue32_v2(stream, device + 64, 7, CU_STREAM_WAIT_VALUE_EQ));
    while (sem_trywait(&done))
        EXPECT(cuStreamQuery(stream) == CUDA_ERROR_NOT_READY);
    while (is_closed(memory, false))
        sched_yield();
    EXPECT(memory[0] == 'x');
    CHECK(cuStreamWriteValue32_v2(NULL, device + 64, 7, 0));
    CHECK(cuCtxSynchronize());
}

static void unknown_instruction(char **arguments)
{
    char byte = 0;

    (void)arguments;
    start(PAGE);
    DOWNLOAD((char *)memory, 1);
    __asm__ volatile("xlat" : "+a"(byte) : "b"(memory) : "memory");
    WAIT();
}

static void string_beside(char **arguments)
{
    char text[8];

    (void)arguments;
    start(PAGE);
    memory[0] = 'a';
    DOWNLOAD((char *)memory + 2, 1);
    EXPECT(snprintf(text, sizeof text, "%s!", (char *)memory) == 2 && text[0] == 'a');
    WAIT();
}

static void on_the_stack(char **arguments)
{
    char local[64];

    (void)arguments;
    open_gpu();
    CHECK(cuMemHostRegister_v2(local, sizeof local, 0));
    DOWNLOAD(local, sizeof local);
    WAIT();
    EXPECT(local[63] == 'x');
    CHECK(cuMemHostUnregister(local));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(uploads),
        SCENARIO(many_ranges),
        SCENARIO(parameter),
        SCENARIO(hidden_pointer),
        SCENARIO(polling),
        SCENARIO(budget),
        SCENARIO(another_thread_waits),
        SCENARIO(later_work),
        SCENARIO(woken_by_function),
        SCENARIO(unknown_instruction),
        SCENARIO(string_beside),
        SCENARIO(on_the_stack),
    };

    (void)argc;
    return scenario_main(scenarios, ARRAY_COUNT(scenarios), argv);
}
