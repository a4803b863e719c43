/* The C library's calls about signals. From the start of the process they keep SIGSEGV and SIGTRAP
 * unblocked, and show the program what it has asked for: see hostwatch/signals.h. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>

#include "checker/libc_next.h"
#include "hostwatch/hostwatch.h"
#include "hostwatch/signals.h"
#include "hostwatch/system.h"

/* The mask that the thread has last asked for. */
static HOSTWATCH_LOCAL uint64_t asked_mask;

LIBC_HOOK(int, sigaction, (int number, const struct sigaction *action, struct sigaction *old))
{
    return signals_set_action(LIBC_NEXT(sigaction), number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;

    if (!(flags & SA_NODEFER))
        signals_into_set(&action.sa_mask, signal_bit(number));
    return hook_sigaction(number, &action, &old) ? SIG_ERR : old.sa_handler;
}

static bool concerns_watch(int number, sighandler_t handler)
{
    return (number == SIGSEGV || number == SIGTRAP) && handler != SIG_ERR;
}

#define HANDLER_HOOK(name, function, flags)                           \
    LIBC_HOOK(sighandler_t, name, (int number, sighandler_t handler)) \
    {                                                                 \
        if (concerns_watch(number, handler))                          \
            return set_handler(number, handler, flags);               \
        sighandler_t old = LIBC_NEXT(function)(number, handler);      \
        if (old != SIG_ERR)                                           \
            signals_forget_action_mask(number);                       \
        return old;                                                   \
    }
HANDLER_HOOK(signal, signal, SA_RESTART)
HANDLER_HOOK(bsd_signal, signal, SA_RESTART)
HANDLER_HOOK(sysv_signal, sysv_signal, SA_RESETHAND | SA_NODEFER)
HANDLER_HOOK(__sysv_signal, sysv_signal, SA_RESETHAND | SA_NODEFER)

static const sigset_t *translate(const sigset_t *set, sigset_t *room)
{
    if (!set)
        return NULL;
    *room = (sigset_t){0};
    signals_into_set(room, signals_to_real(signals_of_set(set)));
    return room;
}

LIBC_HOOK(int, pthread_sigmask, (int how, const sigset_t *set, sigset_t *old))
{
    uint64_t asked = set ? signals_of_set(set) : 0, asked_before = asked_mask;
    sigset_t room, before = {0};
    const sigset_t *real = translate(set, &room);

    /* The C library's own calls may have blocked them for real. */
    if (set && how == SIG_UNBLOCK)
        signals_into_set(&room, signals_of_set(&room) |
                                    (asked & (signal_bit(SIGSEGV) | signal_bit(SIGTRAP))));
    int code = LIBC_NEXT(pthread_sigmask)(how, real, &before);

    if (!code && set)
        asked_mask = how == SIG_SETMASK ? asked
                     : how == SIG_BLOCK ? asked_before | asked
                                        : asked_before & ~asked;
    if (!code && old)
        signals_into_set(old, signals_from_real(signals_of_set(&before), asked_before));
    return code;
}

LIBC_HOOK(int, sigprocmask, (int how, const sigset_t *set, sigset_t *old))
{
    int code = hook_pthread_sigmask(how, set, old);

    if (code)
        errno = code;
    return code ? -1 : 0;
}

/* The kernel ends a process if it cannot write a signal's frame. */
LIBC_HOOK(int, sigaltstack, (const stack_t *stack, stack_t *old))
{
    stack_t asked = stack ? *stack : (stack_t){.ss_flags = SS_DISABLE}, before;
    int result = LIBC_NEXT(sigaltstack)(stack ? &asked : NULL, &before);

    if (!result && !(asked.ss_flags & SS_DISABLE))
        hostwatch_spare((uintptr_t)asked.ss_sp, asked.ss_size, HOSTWATCH_SIGNAL_STACK);
    if (!result && old)
        *old = before;
    return result;
}

/* These wait with another mask, under which a handler may run. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarators and argument lists. */
#define WAIT_HOOK(function, parameters, ...)                    \
    LIBC_HOOK(int, function, parameters)                        \
    {                                                           \
        sigset_t room;                                          \
        mask = translate(mask, &room);                          \
        struct hostwatch_pass pass = hostwatch_pass_anywhere(); \
        int result = LIBC_NEXT(function)(__VA_ARGS__);          \
        hostwatch_pass_end(&pass);                              \
        return result;                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define WAIT const struct timespec *wait, const sigset_t *mask
WAIT_HOOK(sigsuspend, (const sigset_t *mask), mask)
WAIT_HOOK(ppoll, (struct pollfd * files, nfds_t count, WAIT), files, count, wait, mask)
WAIT_HOOK(pselect, (int count, fd_set *in, fd_set *out, fd_set *odd, WAIT), count, in, out, odd,
          wait, mask)
WAIT_HOOK(epoll_pwait,
          (int file, struct epoll_event *events, int count, int ms, const sigset_t *mask), file,
          events, count, ms, mask)

/* The process may have been started with the signals blocked. */
__attribute__((constructor)) static void start(void)
{
    asked_mask = signals_adopt_mask();
}
