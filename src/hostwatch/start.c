/* Chooses a method by trying it on a page of its own. */
#include <pthread.h>

#include "hostwatch/keys.h"
#include "hostwatch/pages.h"
#include "hostwatch/signals.h"
#include "hostwatch/step.h"
#include "hostwatch/system.h"
#include "hostwatch/xsave.h"

#if defined(__x86_64__)

static volatile uint32_t *trial_page;
static volatile unsigned trial_faults, trial_signals;

static void count_trial_fault(const struct hostwatch_fault *fault)
{
    trial_faults += fault->is_decoded && fault->accesses.list[0].address == (uintptr_t)trial_page;
}

/* A system that reports the fault in some other way must fail the trial, and not end the process.
 */
static void handle(int number, siginfo_t *info, void *context)
{
    enum { ENOUGH = 16 };

    if (trial_page && info->si_addr == trial_page && number == SIGSEGV &&
        (++trial_signals > ENOUGH || !step_can_come_from_watch(info))) {
        hostwatch_spare((uintptr_t)trial_page, 1, HOSTWATCH_UNSAFE);
        return;
    }
    step_handle(number, info, context);
}

static unsigned count_faults(enum hostwatch_level level)
{
    uint64_t start = (uintptr_t)trial_page;

    trial_faults = 0;
    if (hostwatch_add(start, X86_PAGE, level)) {
        struct hostwatch_pass pass = hostwatch_pass_begin(start, X86_PAGE);

        *trial_page = 0;
        hostwatch_pass_end(&pass);
        *trial_page = 1;
        (void)*trial_page;
        *trial_page = 2;
    }
    hostwatch_remove(start, X86_PAGE, level);
    return step_is_pending() ? 0 : trial_faults;
}

static bool works(enum hostwatch_method method)
{
    uint64_t start = (uintptr_t)trial_page;

    pages.method = method;
    trial_signals = 0;
    if (!hostwatch_admit(start, X86_PAGE, false))
        return false;
    bool is_right = count_faults(HOSTWATCH_ACCESSES) == 3 && count_faults(HOSTWATCH_WRITES) == 2;

    hostwatch_dismiss(start, X86_PAGE);
    return is_right && !hostwatch_take_lapses();
}

static enum hostwatch_method choose_method(bool may_use_keys)
{
    if (may_use_keys && keys_allocate()) {
        if (works(HOSTWATCH_KEYS))
            return HOSTWATCH_KEYS;
        keys_free();
    }
    return works(HOSTWATCH_MPROTECT) ? HOSTWATCH_MPROTECT : HOSTWATCH_OFF;
}

static void stop_in_child(void)
{
    struct page_span all =
        pages_of(hostwatch_admitted.start,
                 hostwatch_admitted.end ? hostwatch_admitted.end - hostwatch_admitted.start : 0);

    guard_reset();
    uint64_t signals = guard_enter();

    pages.method = HOSTWATCH_OFF;
    pages_apply(all);
    hostwatch_admitted.end = hostwatch_watched.end = 0;
    guard_leave(signals);
    signals_give_back();
}

enum hostwatch_method hostwatch_start(struct hostwatch_setup setup)
{
    uint64_t signals = system_mask_signals(SIG_SETMASK, signals_asynchronous());
    enum hostwatch_method method = HOSTWATCH_OFF;

    xsave_start();
    pages_start();
    step_observer = count_trial_fault;
    trial_page = system_map(X86_PAGE);
    if (trial_page && !pthread_atfork(NULL, NULL, stop_in_child) &&
        signals_take_over(setup.sigaction, handle))
        method = choose_method(setup.may_use_keys);
    if (method == HOSTWATCH_OFF)
        signals_give_back();
    pages.method = method;
    hostwatch_take_lapses();
    hostwatch_admitted.end = 0;
    step_observer = setup.observe;
    signals_before_death = setup.before_death;
    system_mask_signals(SIG_SETMASK, signals);
    return method;
}

#else

enum hostwatch_method hostwatch_start(struct hostwatch_setup setup)
{
    (void)setup;
    return HOSTWATCH_OFF;
}

#endif
