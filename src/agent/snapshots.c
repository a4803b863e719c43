#include "agent/snapshots.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/clocks.h"
#include "agent/events.h"
#include "agent/launch.h"
#include "agent/layer.h"
#include "agent/markers.h"
#include "agent/upkeep.h"
#include "driver/clock.h"
#include "driver/own_thread.h"
#include "trace/peer.h"

enum {
    KERNELS_TIMEOUT_MS = 5000, /* for the kernels that still run at the end */
    SLACK_MS = 3000,
    ALERT_NS = 300000,
    SPIN_NS = 30000,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic unsigned waiting_for_lock;
static struct shared_doorbell *_Atomic doorbell;
static _Atomic pid_t owner; /* the process that has the thread: not its children */

/* Final snapshots are asked for and answered by number. */
static _Atomic uint64_t requested, answered, answer_due_ns;
static _Atomic bool ending;  /* no periodic snapshots */
static _Atomic bool settled; /* and no launch since the final one was asked for */
static _Atomic pid_t exiting_thread;
static _Atomic bool handler_waits; /* settle_at_exit is to run again */

void snapshots_lock(void)
{
    waiting_for_lock++;
    pthread_mutex_lock(&lock);
    waiting_for_lock--;
}

void snapshots_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* Tells snapshots_settle that the next step may take this long. */
static void allow(uint64_t ms)
{
    uint64_t until = clock_now_ns() + (ms + SLACK_MS) * NS_PER_MS;

    if (until > answer_due_ns)
        answer_due_ns = until;
}

/* Rings fill and clients ask while the last kernels run. Drivers before 555 can only wait without
 * a limit; at exit, snapshots_settle has its own. */
static cu_result await_kernels(const struct context *context, unsigned timeout_ms)
{
    const struct driver *driver = agent.driver;
    uint64_t deadline = clock_now_ns() + timeout_ms * NS_PER_MS;
    cu_result result;

    if (!driver->context_record_event ||
        driver->context_record_event(context->name.handle, context->idle))
        return driver->context_synchronize();
    while ((result = driver->event_query(context->idle)) == CUDA_NOT_READY &&
           clock_now_ns() < deadline)
        if (upkeep_round(UPKEEP_URGENT).due_ns > clock_now_ns())
            clock_nap();
    return result;
}

/* False if the GPU is too busy to copy. */
static bool hand_over(struct context *context)
{
    const struct map_set *set = agent.trace.plan.maps;
    int status = 0;

    for (uint32_t i = 0; status != -ETIMEDOUT && !context->broken && i < set->count; i++) {
        struct error error;

        allow(map_bytes(&set->maps[i]) / SLOWEST_BYTES_PER_MS);
        status = upkeep_publish(context, i, &error);
        if (status && status != -ETIMEDOUT && !context->broken)
            agent_report_loss("the last counts of map '%s' are lost: %s", set->maps[i].name,
                              error.text);
    }
    if (status != -ETIMEDOUT && !context->broken)
        markers_report(context);
    if (agent_layer.hand_over && !context->broken) {
        allow(LAYER_FINISH_MS);
        agent_layer.hand_over(context);
    }
    if (context->events && !context->broken) {
        allow(EVENTS_FINISH_MS);
        events_finish(context->events);
    }
    return status != -ETIMEDOUT;
}

static void publish_last(struct context *context, unsigned timeout_ms)
{
    uint64_t start = clock_now_ns();
    struct capture_mode capture;

    if ((context->settled && ending) || !upkeep_enter(context, &capture))
        return;
    allow(timeout_ms);
    cu_result waited = await_kernels(context, timeout_ms);

    clocks_account(context);
    if (waited && waited != CUDA_NOT_READY)
        upkeep_give_up(context, waited);
    else if (!hand_over(context) || waited)
        agent_report_loss("the GPU was still busy %d seconds after a process had finished with it",
                          KERNELS_TIMEOUT_MS / 1000);
    agent_pop_context(&capture);
    agent_log("context %p: final snapshot (%.1f ms)", context->name.handle, clock_ms_since(start));
}

void snapshot_final(struct context *context)
{
    publish_last(context, KERNELS_TIMEOUT_MS);
}

static void mark_settled(bool value)
{
    vec_for_each (context, &contexts.all) {
        if ((*context)->slot.client && (*context)->settled != value)
            trace_slot_settle(&(*context)->slot, value);
        (*context)->settled = value;
    }
}

static void settle_all(void)
{
    uint64_t start = clock_now_ns();

    mark_settled(false);
    vec_for_each (context, &contexts.all) {
        uint64_t spent_ms = (clock_now_ns() - start) / NS_PER_MS;

        publish_last(*context, KERNELS_TIMEOUT_MS - min_u64(spent_ms, KERNELS_TIMEOUT_MS));
    }
    if (agent_layer.settle)
        agent_layer.settle();
    mark_settled(settled);
}

static struct upkeep_result run_round(void)
{
    struct upkeep_result result = {0};

    /* The lock is not fair, and a busy thread would take it again at once. */
    while (waiting_for_lock)
        clock_nap();
    pthread_mutex_lock(&lock);
    own_thread_work();
    uint64_t request = requested;
    if (request != answered) {
        settle_all();
    } else if (ending) {
        result = upkeep_round(UPKEEP_OFF_THE_DRIVER);
    } else {
        mark_settled(false);
        result = upkeep_round(UPKEEP_ALL);
    }
    answered = request;
    pthread_mutex_unlock(&lock);
    if (result.wants_gdrcopy)
        upkeep_load_gdrcopy();
    own_thread_rest();
    return result;
}

/* A client's next request tends to come sooner than a sleeping thread wakes. */
static void rest(uint32_t rings, uint64_t alert_until_ns, uint64_t due_ns)
{
    for (uint64_t now; doorbell->rings == rings && (now = clock_now_ns()) < due_ns;) {
        if (now >= alert_until_ns) {
            doorbell_sleep(doorbell, rings, due_ns);
            return;
        }
        if (alert_until_ns - now < ALERT_NS - SPIN_NS)
            sched_yield();
    }
}

static void *run_thread(void *unused)
{
    struct visit visit;
    uint64_t alert_until_ns = 0;

    own_thread_work();
    /* For good, so that hooks that a profiler's callbacks reach pass through. */
    bool entered = agent_enter(&visit);

    own_thread_rest();
    if (!entered)
        return unused;
    for (;;) {
        uint32_t rings = doorbell->rings;
        struct upkeep_result result = run_round();

        if (result.served)
            alert_until_ns = clock_now_ns() + ALERT_NS;
        rest(rings, alert_until_ns, result.due_ns);
    }
}

void snapshots_wake(void)
{
    if (doorbell)
        doorbell_ring(doorbell);
}

bool snapshots_settle(void)
{
    if (owner != getpid() || (settled && requested == answered))
        return false;
    int saved_errno = errno, cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    ending = settled = true;
    launch_forget_all();
    allow(KERNELS_TIMEOUT_MS);
    uint64_t request = ++requested;
    snapshots_wake();
    while (answered < request && clock_now_ns() < answer_due_ns)
        clock_nap();
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return true;
}

void snapshots_resume(void)
{
    if (exiting_thread)
        return;
    ending = settled = false;
    snapshots_wake();
}

/* Registered after the driver has started, so it runs before the driver's own handlers. */
static void settle_at_exit(void)
{
    exiting_thread = gettid();
    handler_waits = false;
    snapshots_settle();
}

bool snapshots_have_ended(void)
{
    return ending;
}

/* An exit handler that runs after ours has launched, so ours must run again. Another thread's
 * launches leave the result incomplete instead, or the process might never end. */
void snapshots_expect_more(void)
{
    if (!ending)
        return;
    snapshots_lock();
    settled = false;
    mark_settled(false);
    snapshots_unlock();
    if (exiting_thread == gettid() && !handler_waits)
        handler_waits = !atexit(settle_at_exit);
}

int snapshots_start(struct error *error)
{
    pthread_t thread;

    if (owner)
        return 0;
    if (atexit(settle_at_exit) || at_quick_exit(settle_at_exit))
        return error_no_memory(error);
    doorbell = doorbell_of(&agent.trace, peer_own_pid(&agent.trace));
    int code = own_thread_start(&thread, "warpbee", run_thread, NULL);
    if (code)
        return error_set(error, code, "cannot start a thread: %s", strerror(code));
    pthread_detach(thread);
    owner = getpid();
    return 0;
}
