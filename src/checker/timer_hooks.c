/* The C library makes the threads of a timer past every hook, and with every signal blocked. */
#include <signal.h>
#include <time.h>

#include "base/util.h"
#include "checker/holds.h"
#include "checker/libc_next.h"
#include "checker/threads.h"
#include "hostwatch/signals.h"

typedef void timer_function(union sigval);

/* A call may still come after its timer's end, so a function keeps its slot for good. */
#define SLOTS(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

static timer_function *_Atomic functions[16];

/* Who has set the timer is not seen, so the thread is trusted like a pool's. */
static void run_slot(size_t slot, union sigval value)
{
    signals_adopt_mask();
    struct host_thread *thread = thread_self();

    if (thread)
        thread->is_pooled = true;
    functions[slot](value);
}

#define ENTRY(slot)                                 \
    static void run_slot_##slot(union sigval value) \
    {                                               \
        run_slot(slot, value);                      \
    }
SLOTS(ENTRY)

static timer_function *entry_for(timer_function *function)
{
#define NAME(slot) run_slot_##slot,
    static timer_function *const entries[ARRAY_COUNT(functions)] = {SLOTS(NAME)};

    for (size_t slot = 0; slot < ARRAY_COUNT(functions); slot++) {
        timer_function *found = NULL;

        if (atomic_compare_exchange_strong(&functions[slot], &found, function) || found == function)
            return entries[slot];
    }
    return function;
}

LIBC_HOOK(int, timer_create, (clockid_t clock, struct sigevent *event, timer_t *out))
{
    if (!event || event->sigev_notify != SIGEV_THREAD || !event->sigev_notify_function)
        return LIBC_NEXT(timer_create)(clock, event, out);
    struct sigevent ours = *event;

    ours.sigev_notify_function = entry_for(event->sigev_notify_function);
    holds_spare_heap(true);
    return LIBC_NEXT(timer_create)(clock, &ours, out);
}
