#include "hostwatch/signals.h"

#include "hostwatch/system.h"

void (*signals_before_death)(void);

static sigaction_function *real_sigaction;
static void (*our_handler)(int, siginfo_t *, void *);
static long owner; /* 0 unless taken over */
static struct sigaction programs_actions[2];
static _Atomic uint64_t programs_masks[NSIG];

uint64_t signals_of_set(const sigset_t *set)
{
    return set->__val[0];
}

void signals_into_set(sigset_t *set, uint64_t signals)
{
    set->__val[0] = signals;
}

static uint64_t untracked(void)
{
    return signal_bit(SIGTRAP) | signal_bit(SIGSTKFLT);
}

uint64_t signals_to_real(uint64_t programs)
{
    return (programs & ~(untracked() | signal_bit(SIGSEGV))) |
           (programs & signal_bit(SIGSEGV) ? signal_bit(SIGSTKFLT) : 0);
}

uint64_t signals_from_real(uint64_t real, uint64_t remembered)
{
    return (real & ~untracked()) | (remembered & untracked()) |
           (real & signal_bit(SIGSTKFLT) ? signal_bit(SIGSEGV) : 0);
}

uint64_t signals_adopt_mask(void)
{
    uint64_t real = system_mask_signals(SIG_BLOCK, 0);
    uint64_t programs = signals_from_real(real, real & signal_bit(SIGTRAP));

    if (signals_to_real(programs) != real)
        system_mask_signals(SIG_SETMASK, signals_to_real(programs));
    return programs;
}

uint64_t signals_asynchronous(void)
{
    return ~(signal_bit(SIGSEGV) | signal_bit(SIGTRAP) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
             signal_bit(SIGILL) | signal_bit(SIGSYS));
}

/* A child of vfork shares the memory and its watches, but has actions of its own. */
static struct sigaction *programs_action(int number)
{
    static HOSTWATCH_LOCAL struct {
        long process;
        struct sigaction actions[2];
    } child;
    long process = system_call(SYS_getpid, 0, 0, 0, 0);

    if (!owner || process == owner)
        return &programs_actions[number == SIGTRAP];
    if (child.process != process) {
        child.process = process;
        child.actions[0] = programs_actions[0];
        child.actions[1] = programs_actions[1];
    }
    return &child.actions[number == SIGTRAP];
}

/* A handler for stack overflows needs ours to start on the other stack too. */
static int install(int number)
{
    const struct sigaction *theirs = programs_action(number);
    bool has_handler = theirs->sa_handler != SIG_DFL && theirs->sa_handler != SIG_IGN;
    int copied = has_handler ? theirs->sa_flags & (SA_ONSTACK | SA_RESTART) : SA_RESTART;
    struct sigaction ours = {.sa_sigaction = our_handler,
                             .sa_flags = SA_SIGINFO | SA_NODEFER | copied};

    signals_into_set(&ours.sa_mask, signals_asynchronous());
    return real_sigaction(number, &ours, NULL);
}

static int exchange(sigaction_function *real, int number, const struct sigaction *action,
                    struct sigaction *old)
{
    if (number != SIGSEGV && number != SIGTRAP)
        return real(number, action, old);
    uint64_t signals = guard_enter();
    int result = 0;

    if (owner) {
        *old = *programs_action(number);
        if (action) {
            *programs_action(number) = *action;
            install(number);
        }
    } else {
        result = real(number, action, old);
    }
    guard_leave(signals);
    return result;
}

/* The caller's structures may be in watched memory, so they are copied outside the guard. */
int signals_set_action(sigaction_function *real, int number, const struct sigaction *action,
                       struct sigaction *old)
{
    struct sigaction translated = action ? *action : (struct sigaction){0}, before = {0};
    uint64_t mask = signals_of_set(&translated.sa_mask);

    signals_into_set(&translated.sa_mask, signals_to_real(mask));
    if (exchange(real, number, action ? &translated : NULL, &before))
        return -1;
    signals_into_set(&before.sa_mask,
                     signals_from_real(signals_of_set(&before.sa_mask), programs_masks[number]));
    if (action)
        programs_masks[number] = mask;
    if (old)
        *old = before;
    return 0;
}

void signals_forget_action_mask(int number)
{
    programs_masks[number] = 0;
}

bool signals_take_over(sigaction_function *real, void (*handler)(int, siginfo_t *, void *))
{
    uint64_t signals = guard_enter();
    bool is_known = !real(SIGSEGV, NULL, programs_action(SIGSEGV)) &&
                    !real(SIGTRAP, NULL, programs_action(SIGTRAP));

    real_sigaction = real;
    our_handler = handler;
    owner = is_known ? system_call(SYS_getpid, 0, 0, 0, 0) : 0;
    bool is_installed = is_known && !install(SIGSEGV) && !install(SIGTRAP);

    guard_leave(signals);
    return is_installed;
}

void signals_give_back(void)
{
    uint64_t signals = guard_enter();

    if (owner) {
        real_sigaction(SIGSEGV, programs_action(SIGSEGV), NULL);
        real_sigaction(SIGTRAP, programs_action(SIGTRAP), NULL);
    }
    owner = 0;
    guard_leave(signals);
}

/* The signal comes again once the handler has returned, so a core shows the program's own state. */
static void die(int number, const siginfo_t *info, ucontext_t *context)
{
    long process = system_call(SYS_getpid, 0, 0, 0, 0),
         thread = system_call(SYS_gettid, 0, 0, 0, 0);

    if (signals_before_death)
        signals_before_death();
    system_mask_signals(SIG_BLOCK, signal_bit(number));
    signals_into_set(&context->uc_sigmask,
                     signals_of_set(&context->uc_sigmask) & ~signal_bit(number));
    real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (system_call(SYS_rt_tgsigqueueinfo, process, thread, number, (uintptr_t)info))
        system_call(SYS_tgkill, process, thread, number, 0);
}

void signals_forward(int number, siginfo_t *info, ucontext_t *context)
{
    uint64_t blocked = signals_of_set(&context->uc_sigmask);
    bool is_forced = info->si_code > 0;
    bool is_blocked = number == SIGSEGV && blocked & signal_bit(SIGSTKFLT);

    guard_take();
    struct sigaction action = *programs_action(number);

    if (action.sa_flags & SA_RESETHAND && action.sa_handler != SIG_IGN)
        programs_action(number)->sa_handler = SIG_DFL;
    guard_give();
    if (action.sa_handler == SIG_DFL ||
        (is_forced && (is_blocked || action.sa_handler == SIG_IGN))) {
        die(number, info, context);
    } else if (action.sa_handler != SIG_IGN) {
        blocked |= signals_of_set(&action.sa_mask) |
                   signals_to_real(action.sa_flags & SA_NODEFER ? 0 : signal_bit(number));
        system_mask_signals(SIG_SETMASK, blocked & ~(signal_bit(SIGSEGV) | signal_bit(SIGTRAP)));
        /* The kernel passes all three arguments with or without SA_SIGINFO. */
        action.sa_sigaction(number, info, context);
    }
}
