#include "driver/own_thread.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>

#include "driver/clock.h"

enum { PATIENCE_MS = 2000 };

struct beginning {
    const char *name;
    void *(*run)(void *);
    void *argument;
};

static _Atomic unsigned working, forking;
static __thread bool is_working __attribute__((tls_model("initial-exec")));

static void await_rest(void)
{
    uint64_t deadline = clock_now_ms() + PATIENCE_MS;
    int saved_errno = errno, cancel_state;

    forking++;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    while (working > is_working && clock_now_ms() < deadline)
        clock_nap();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

static void resume_in_parent(void)
{
    forking--;
}

static void forget_in_child(void)
{
    forking = 0;
    working = is_working;
}

static void watch_forks(void)
{
    pthread_atfork(await_rest, resume_in_parent, forget_in_child);
}

void own_thread_work(void)
{
    uint64_t deadline = 0;

    for (working++; forking; working++) {
        if (!deadline)
            deadline = clock_now_ms() + PATIENCE_MS;
        if (clock_now_ms() >= deadline)
            break;
        working--;
        clock_nap();
    }
    is_working = true;
}

void own_thread_rest(void)
{
    is_working = false;
    working--;
}

static void *begin(void *argument)
{
    struct beginning beginning = *(struct beginning *)argument;

    free(argument);
    pthread_setname_np(pthread_self(), beginning.name);
    own_thread_rest();
    return beginning.run(beginning.argument);
}

int own_thread_start(pthread_t *out, const char *name, void *(*run)(void *), void *argument)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct beginning *beginning = malloc(sizeof *beginning);
    sigset_t all, before;

    if (!beginning)
        return ENOMEM;
    *beginning = (struct beginning){name, run, argument};
    pthread_once(&once, watch_forks);
    working++; /* a thread allocates before it reaches our code */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int code = pthread_create(out, NULL, begin, beginning);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code) {
        working--;
        free(beginning);
    }
    return code;
}
