/* Programs whose calls never return, and whose threads and children have every signal blocked. */
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "transfers.h"

static char *memory;
static sigjmp_buf escape;
static sem_t done;
static int ends[2];

static void start(void)
{
    open_gpu();
    memory = pinned(PAGE);
    EXPECT(!pipe(ends) && !sem_init(&done, 0, 0));
}

static void race_at_last(void)
{
    WAIT();
    DOWNLOAD(memory, 1); /* AFTERWARDS */
    memory[0] = 1;       /* AFTERWARDS */
    WAIT();
}

static void jump(int number)
{
    siglongjmp(escape, number);
}

static void *read_for_ever(void *unused)
{
    EXPECT(read(ends[0], memory + 8, 1) < 0);
    return unused;
}

static void *copy_for_ever(void *unused)
{
    while (memory)
        memcpy(memory + 8, "copied", sizeof "copied");
    return unused;
}

static void time_out(void *(*run)(void *))
{
    signal(SIGALRM, jump);
    if (sigsetjmp(escape, 1))
        return;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 500}, NULL);
    run(NULL);
}

static void jumps(char **arguments)
{
    (void)arguments;
    start();
    for (int round = 0; round < 40; round++) {
        DOWNLOAD(memory, 1);
        time_out(round % 4 ? copy_for_ever : read_for_ever);
        WAIT();
    }
    race_at_last();
}

static void cancelled(char **arguments)
{
    pthread_t thread;

    (void)arguments;
    start();
    EXPECT(!pthread_create(&thread, NULL, read_for_ever, NULL));
    EXPECT(!pthread_cancel(thread) && !pthread_join(thread, NULL));
    race_at_last();
}

static void *touch_beside(void *unused)
{
    memory[8]++;
    sem_post(&done);
    return unused;
}

static void on_timer(union sigval value)
{
    EXPECT(value.sival_ptr == memory && memory[16] == 'x');
    touch_beside(NULL);
}

static void masked_threads(char **arguments)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer};
    pthread_attr_t attributes;
    pthread_t thread;
    timer_t timer;
    sigset_t all;

    (void)arguments;
    start();
    DOWNLOAD(memory + 16, 1);
    WAIT();
    DOWNLOAD(memory, 1);
    sigfillset(&all);
    EXPECT(!pthread_attr_init(&attributes) && !pthread_attr_setsigmask_np(&attributes, &all));
    EXPECT(!pthread_create(&thread, &attributes, touch_beside, NULL) && !sem_wait(&done));
    EXPECT(!pthread_join(thread, NULL) && !pthread_attr_destroy(&attributes));
    event.sigev_value.sival_ptr = memory;
    EXPECT(!timer_create(CLOCK_MONOTONIC, &event, &timer));
    EXPECT(!timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL));
    EXPECT(!sem_wait(&done) && !timer_delete(timer) && memory[8] == 2);
    WAIT();
}

static void await_success(pid_t child)
{
    int status;

    EXPECT(waitpid(child, &status, 0) == child && !status);
}

static struct {
    char registered[16], shell[16], command[16], *arguments[4];
} __attribute__((aligned(PAGE)))
page = {"", "/bin/sh", "exit 0", {page.shell, "-c", page.command, NULL}};

static void watch_page(void)
{
    CHECK(cuMemHostRegister_v2(page.registered, sizeof page.registered, 0));
    DOWNLOAD(page.registered, sizeof page.registered);
}

/* NOLINTBEGIN(cert-env33-c,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
static void children(char **arguments)
{
    pid_t child;

    (void)arguments;
    start();
    watch_page();
    EXPECT(!system(page.command) && !pclose(popen(page.command, "r")));
    EXPECT(!posix_spawn(&child, page.shell, NULL, NULL, page.arguments, environ));
    await_success(child);
    child = vfork();
    if (!child) {
        signal(SIGSEGV, SIG_DFL);
        execv(page.arguments[0], page.arguments);
        _exit(1);
    }
    await_success(child);
    race_at_last();
}
/* NOLINTEND(cert-env33-c,clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */

static void *touch_until_done(void *unused)
{
    while (sem_trywait(&done))
        page.command[15]++;
    return unused;
}

/* The child may begin in the middle of another thread's step. */
static void forks_among_steps(char **arguments)
{
    pthread_t thread;

    (void)arguments;
    start();
    watch_page();
    EXPECT(!pthread_create(&thread, NULL, touch_until_done, NULL));
    for (int round = 0; round < 100; round++) {
        pid_t child = fork();

        if (!child)
            _exit(page.registered[0]++ == 1);
        await_success(child);
    }
    EXPECT(!sem_post(&done) && !pthread_join(thread, NULL));
    WAIT();
}

static bool is_gone(pid_t thread)
{
    return tgkill(getpid(), thread, 0);
}

static void *tell_id_and_wait(void *id)
{
    *(_Atomic pid_t *)id = gettid();
    EXPECT(!sem_wait(&done));
    return NULL;
}

/* Once its cache of stacks is full, the C library has a detached thread free memory last of all. */
static void detached_threads(char **arguments)
{
    enum { THREADS = 12, SIZE = 400 };
    static _Atomic pid_t ids[THREADS];
    static char *blocks[THREADS];
    pthread_t thread;

    (void)arguments;
    start();
    for (int i = 0; i < THREADS; i++) {
        blocks[i] = malloc(SIZE);
        EXPECT(!pthread_create(&thread, NULL, tell_id_and_wait, &ids[i]));
        EXPECT(!pthread_detach(thread));
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK(cuMemHostRegister_v2(blocks[i], SIZE, 0));
        DOWNLOAD(blocks[i], SIZE);
    }
    for (int i = 0; i < THREADS; i++)
        EXPECT(!sem_post(&done));
    for (int i = 0; i < THREADS; i++)
        while (!ids[i] || !is_gone(ids[i]))
            usleep(1000);
    WAIT();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(jumps),    SCENARIO(cancelled),         SCENARIO(masked_threads),
        SCENARIO(children), SCENARIO(forks_among_steps), SCENARIO(detached_threads),
    };

    (void)argc;
    return scenario_main(scenarios, ARRAY_COUNT(scenarios), argv);
}
