#include "trace/peer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/clock.h"

enum {
    SPIN_NS = 30000,
    YIELD_NS = 500000,
    CHECK_PERIOD_MS = 10,
    STOPPED_MS = 200, /* a tracer or a profiler stops a process for less */
    FIELDS_FROM_STATE_TO_THREADS = 17,
};

static _Atomic pid_t own_pid;
static bool own_pid_lasts;

static void forget_own_pid(void)
{
    own_pid = 0;
}

static void watch_forks(void)
{
    own_pid_lasts = !pthread_atfork(NULL, NULL, forget_own_pid);
}

uint32_t peer_own_pid(const struct trace_client *client)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, watch_forks);
    if (!own_pid || !own_pid_lasts)
        own_pid = getpid();
    return client->shares_pids ? own_pid : 0;
}

/* The first thread is a zombie also when it has ended before the others. */
static enum peer_state parse_state(const char *stat)
{
    const char *field = strrchr(stat, ')');

    if (!field || !field[1])
        return PEER_RUNNING;
    field += 2;
    if (*field == 'T' || *field == 't')
        return PEER_STOPPED;
    if (*field != 'Z' && *field != 'X')
        return PEER_RUNNING;
    for (int i = 0; field && i < FIELDS_FROM_STATE_TO_THREADS; i++)
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) <= 1 ? PEER_DEAD : PEER_RUNNING;
}

enum peer_state process_state(pid_t pid)
{
    char path[32], stat[512] = "";
    int cancel_state;

    if (pid <= 0)
        return PEER_RUNNING;
    if (kill(pid, 0) && errno == ESRCH)
        return PEER_DEAD;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    /* A host probe gets here on the application's thread, with a lock held. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        (void)!read(fd, stat, sizeof stat - 1);
        close(fd);
    }
    pthread_setcancelstate(cancel_state, NULL);
    return parse_state(stat);
}

enum peer_state peer_state(const struct trace_client *client, uint64_t claim)
{
    return client->shares_pids ? process_state((pid_t)shared_claim_pid(claim)) : PEER_RUNNING;
}

bool peer_wait_on(struct peer_wait *wait, const struct trace_client *client, uint64_t claim)
{
    uint64_t now = clock_now_ns();

    if (!wait->start_ns)
        wait->start_ns = now;
    if (now - wait->start_ns < YIELD_NS) {
        if (now - wait->start_ns > SPIN_NS)
            sched_yield();
        return true;
    }
    if (now >= wait->next_check_ns) {
        enum peer_state before = wait->state;

        wait->next_check_ns = now + CHECK_PERIOD_MS * NS_PER_MS;
        wait->state = peer_state(client, claim);
        if (before != PEER_STOPPED)
            wait->stopped_since_ns = now;
        if (wait->state == PEER_DEAD || now - wait->start_ns > wait->timeout_ms * NS_PER_MS ||
            (wait->state == PEER_STOPPED && now - wait->stopped_since_ns > STOPPED_MS * NS_PER_MS))
            return false;
    }
    clock_nap();
    return true;
}
