#include "checker/checker.h"

#include <dlfcn.h>

#include "agent/agent.h"
#include "agent/layer.h"
#include "agent/lookup.h"
#include "agent/snapshots.h"
#include "checker/allocations.h"
#include "checker/analysis.h"
#include "checker/footprints.h"
#include "checker/graphs.h"
#include "checker/holds.h"
#include "checker/host_log.h"
#include "checker/libraries.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/streams.h"
#include "checker/variables.h"
#include "driver/clock.h"
#include "hostwatch/hostwatch.h"

/* The thread that starts needs the dynamic linker's lock, which a waiting one may hold. */
enum { START_PATIENCE_MS = 5000 };

struct checker checker;
_Atomic enum checker_state checker_state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The checker's records can share pages of the heap with registered memory. */
static struct hostwatch_pass holders_pass;
static void *driver_library;
static _Atomic bool settled, is_unloaded;

void *checker_resolve(const char *symbol)
{
    void *found = driver_library ? lookup_in(driver_library, symbol) : NULL;

    if (!found)
        dlerror();
    return found;
}

static void stop_in_child(void)
{
    checker_state = CHECKER_OFF;
}

/* The agent's thread settles the process on every way out, also if no kernel is ever launched. */
static int start_threads(struct error *error)
{
    pthread_mutex_lock(&agent.lock);
    int status = snapshots_start(error);

    pthread_mutex_unlock(&agent.lock);
    return status ? status : analysis_start(error);
}

static int set_up(struct error *error)
{
    checker.engine = race_engine_create(checker.options.history_bytes);
    if (!checker.engine || pthread_atfork(NULL, NULL, stop_in_child))
        return error_no_memory(error);
    checker.order = race_engine_order(checker.engine);
    driver_library = dlopen(DRIVER_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    libraries_start();
    places_start();
    streams_start();
    allocations_start();
    footprints_start();
    graphs_start();
    holds_start();
    return start_threads(error);
}

static enum checker_state start(void)
{
    struct error error;

    if (!publish_start(&checker.options))
        return CHECKER_OFF;
    publish_settled(false);
    if (!set_up(&error))
        return CHECKER_RUNNING;
    publish_unchecked(1, "processes in which the checker could not start: %s", error.text);
    return CHECKER_OFF;
}

/* The agent starts once cuInit has been called. */
static void await_start(void)
{
    static _Atomic uint64_t deadline_ms;
    struct visit visit;

    if (agent_is_off())
        checker_state = CHECKER_OFF;
    if (!agent_enter(&visit))
        return;
    if (atomic_compare_exchange_strong(&deadline_ms, &(uint64_t){0},
                                       clock_now_ms() + START_PATIENCE_MS))
        checker_state = start();
    while (checker_state == CHECKER_WAITING && clock_now_ms() < deadline_ms)
        clock_nap();
    if (checker_state == CHECKER_WAITING)
        publish_unchecked(1, "calls made while another thread was starting the checker");
    agent_leave(&visit);
}

bool checker_enter(struct checker_visit *visit)
{
    if (thread_depth_inside || checker_state == CHECKER_OFF || agent_is_inside())
        return false;
    visit->saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit->cancel_state);
    thread_depth_inside++;
    if (checker_state == CHECKER_WAITING)
        await_start();
    if (checker_is_running() && thread_self()) {
        hostwatch_close_abandoned();
        if (settled && atomic_exchange(&settled, false))
            publish_settled(false);
        return true;
    }
    if (checker_is_running())
        publish_unchecked(1, "calls of threads that had ended, or found no memory");
    checker_leave(visit);
    return false;
}

void checker_leave(const struct checker_visit *visit)
{
    thread_depth_inside--;
    if (is_unloaded)
        checker_settle();
    pthread_setcancelstate(visit->cancel_state, NULL);
    errno = visit->saved_errno;
}

void checker_lock(void)
{
    thread_depth_inside++;
    pthread_mutex_lock(&lock);
    holders_pass = hostwatch_pass_anywhere();
    host_log_drain();
    thread_take_in_edges();
}

void checker_unlock(void)
{
    thread_give_out_edges();
    publish_findings();
    hostwatch_pass_end(&holders_pass);
    pthread_mutex_unlock(&lock);
    thread_depth_inside--;
}

void checker_synchronised(const struct race_clock *awaited, enum race_strength strength)
{
    race_order_join(checker.order, &thread_self()->timeline.clock, awaited, strength);
    holds_review();
}

void checker_forget_context(cu_context context)
{
    if (!checker_is_running())
        return;
    footprints_forget_context(context);
    variables_forget_context(context);
    checker_lock();
    graphs_forget_context(context);
    streams_forget_context(context);
    allocations_forget_context(context);
    checker_unlock();
}

void checker_hand_over(struct context *context)
{
    if (!checker_is_running())
        return;
    thread_depth_inside++;
    footprints_finish(context->name.handle);
    thread_depth_inside--;
}

void checker_settle(void)
{
    if (!checker_is_running() || thread_depth_inside)
        return;
    analysis_await_driver();
    checker_lock();
    checker_unlock();
    publish_settled(true);
    settled = true;
}

/* Judges what the program's exit handlers did after the agent had settled. Libraries that end after
 * ours, as CUDA's runtime may, go on making calls, and each of those then settles by itself. */
__attribute__((destructor)) static void settle_at_unload(void)
{
    is_unloaded = true;
    checker_settle();
}
