#include "checker/analysis.h"

#include <string.h>

#include "agent/agent.h"
#include "agent/snapshots.h"
#include "checker/checker.h"
#include "checker/footprints.h"
#include "checker/graphs.h"
#include "checker/holds.h"
#include "driver/clock.h"
#include "driver/own_thread.h"
#include "trace/mailbox.h"

/* A GPU cannot wake the thread, so it polls, and more rarely the longer nothing has come. */
enum { SHORTEST_NAP_NS = 100000, LONGEST_NAP_NS = 10000000 };

enum { DRIVER_PATIENCE_MS = 2000 };

static struct shared_doorbell doorbell;
static _Atomic bool may_use_driver;

void checker_wake(void)
{
    int saved_errno = errno;

    doorbell_ring(&doorbell);
    errno = saved_errno;
}

/* From the last snapshots on, the driver may be shutting down. The flag is set first, so that
 * either this thread sees that they have ended, or they see the flag. */
static bool claim_driver(void)
{
    may_use_driver = true;
    return !snapshots_have_ended();
}

void analysis_await_driver(void)
{
    uint64_t deadline = clock_now_ms() + DRIVER_PATIENCE_MS;

    while (snapshots_have_ended() && may_use_driver && clock_now_ms() < deadline)
        clock_nap();
}

static bool run_round(void)
{
    own_thread_work();
    bool found_work = claim_driver() && footprints_pump();

    if (claim_driver())
        graphs_tend();
    may_use_driver = false;
    checker_lock();
    holds_tend();
    checker_unlock();
    own_thread_rest();
    return found_work;
}

static void *run_thread(void *unused)
{
    struct visit visit;

    thread_depth_inside++;
    while (checker_state == CHECKER_WAITING)
        clock_nap();
    own_thread_work();
    /* For good: its driver calls then break no stream capture. */
    bool entered = checker_is_running() && claim_driver() && agent_enter(&visit);

    may_use_driver = false;
    own_thread_rest();
    if (!entered)
        return unused;
    for (uint64_t nap_ns = SHORTEST_NAP_NS;;) {
        uint32_t rings = doorbell.rings;

        if (run_round()) {
            nap_ns = SHORTEST_NAP_NS;
            continue;
        }
        doorbell_sleep(&doorbell, rings, clock_now_ns() + nap_ns);
        nap_ns = doorbell.rings == rings ? min_u64(2 * nap_ns, LONGEST_NAP_NS) : SHORTEST_NAP_NS;
    }
}

int analysis_start(struct error *error)
{
    pthread_t thread;
    int code = own_thread_start(&thread, "warpbee-race", run_thread, NULL);

    if (code)
        return error_set(error, code, "cannot start a thread: %s", strerror(code));
    pthread_detach(thread);
    return 0;
}
