#include "hostwatch/system.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>

/* A forked child can fault before any of its handlers has run, so the kernel clears this page. */
static struct {
    _Alignas(4096) _Atomic bool is_taken;
} guard;
/* A SIGSEGV that somebody sends can still interrupt the handler. */
static HOSTWATCH_LOCAL volatile unsigned depth;

long system_call(long number, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
#if defined(__x86_64__)
    register uint64_t fourth __asm__("r10") = d;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
#else
    (void)number, (void)a, (void)b, (void)c, (void)d;
    return -ENOSYS;
#endif
}

void *system_map(uint64_t size)
{
    int saved_errno = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    errno = saved_errno;
    return memory == MAP_FAILED ? NULL : memory;
}

uint64_t system_mask_signals(int how, uint64_t signals)
{
    uint64_t before = 0;

    system_call(SYS_rt_sigprocmask, how, (uintptr_t)&signals, (uintptr_t)&before, sizeof signals);
    return before;
}

void guard_take(void)
{
    if (depth++)
        return;
    while (atomic_exchange(&guard.is_taken, true))
        system_call(SYS_sched_yield, 0, 0, 0, 0);
}

void guard_give(void)
{
    if (depth == 1)
        guard.is_taken = false;
    depth--;
}

uint64_t guard_enter(void)
{
    uint64_t signals = system_mask_signals(SIG_SETMASK, UINT64_MAX);

    guard_take();
    return signals;
}

void guard_leave(uint64_t signals)
{
    guard_give();
    system_mask_signals(SIG_SETMASK, signals);
}

void guard_reset(void)
{
    guard.is_taken = false;
}

__attribute__((constructor)) static void watch_forks(void)
{
    system_call(SYS_madvise, (uintptr_t)&guard, sizeof guard, MADV_WIPEONFORK, 0);
    pthread_atfork(NULL, NULL, guard_reset);
}
