/* The program's own signals, beside the watch. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/util.h"
#include "hostwatch/signals.h"
#include "watched.h"

static sigjmp_buf escape;
static volatile unsigned calls;
static void *volatile fault_address;

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};

    sigfillset(&action.sa_mask);
    assert_int_equal(signals_set_action(sigaction, number, &action, NULL), 0);
}

static void count(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    calls++;
    fault_address = info->si_addr;
    *byte_at(40) += 1;
}

static void jump(int number, siginfo_t *info, void *context)
{
    count(number, info, context);
    siglongjmp(escape, 1);
}

static void crash(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    *byte_at(BYTES) = 1;
}

static void test_a_crash_stays_a_crash(void **state)
{
    (void)state;
    watch_all();
    *byte_at(BYTES) = 1;
}

static void test_a_crash_beside_a_watched_page(void **state)
{
    (void)state;
    watch_all();
    __asm__ volatile("movq $0, (%0)" : : "r"(memory + BYTES - 4) : "memory");
}

static void test_a_crash_on_a_page_once_watched(void **state)
{
    (void)state;
    watch_all();
    unwatch_all();
    mprotect(memory, X86_PAGE, PROT_NONE);
    *byte_at(0) = 1;
}

static void test_a_crash_in_the_handler(void **state)
{
    (void)state;
    handle(SIGSEGV, crash, SA_ONSTACK);
    *byte_at(BYTES) = 1;
}

static void test_a_one_shot_handler(void **state)
{
    (void)state;
    handle(SIGSEGV, count, SA_RESETHAND);
    *byte_at(BYTES) = 1;
}

static void test_a_sent_signal_ends_the_process(void **state)
{
    (void)state;
    kill(getpid(), SIGSEGV);
}

static void test_a_breakpoint_ends_the_process(void **state)
{
    (void)state;
    __asm__ volatile("int3");
}

static void test_handlers_get_only_their_own_signals(void **state)
{
    struct sigaction old;

    (void)state;
    handle(SIGSEGV, jump, 0);
    handle(SIGTRAP, count, 0);
    watch_all();
    *byte_at(0) = 1;
    assert_int_equal(calls, 0);
    for (volatile int round = 0; round < 2; round++)
        if (!sigsetjmp(escape, 1))
            *byte_at(BYTES) = 1;
    assert_ptr_equal(fault_address, memory + BYTES);
    __asm__ volatile("int3");
    assert_int_equal(calls, 3);
    assert_int_equal(*byte_at(40), 3);
    assert_int_equal(signals_set_action(sigaction, SIGSEGV, NULL, &old), 0);
    assert_ptr_equal(old.sa_sigaction, jump);
    assert_true(sigismember(&old.sa_mask, SIGTRAP) && sigismember(&old.sa_mask, SIGSEGV));
}

static void test_read_only_memory_stays_so(void **state)
{
    (void)state;
    hostwatch_dismiss(address_of(BYTES - X86_PAGE), X86_PAGE);
    mprotect(memory + BYTES - X86_PAGE, X86_PAGE, PROT_READ);
    hostwatch_admit(address_of(BYTES - X86_PAGE), X86_PAGE, true);
    handle(SIGSEGV, jump, 0);
    watch_all();
    if (!sigsetjmp(escape, 1))
        *byte_at(BYTES - 1) = 1;
    seen.faults = 0;
    assert_int_equal(*byte_at(BYTES - 1), 0);
    assert_int_equal(seen.faults, 1);
    unwatch_all();
    if (!sigsetjmp(escape, 1))
        *byte_at(BYTES - 1) = 1;
    assert_int_equal(calls, 2);
}

static void test_another_signal_of_the_stepped_instruction(void **state)
{
    (void)state;
    handle(SIGFPE, jump, 0);
    watch_all();
    if (!sigsetjmp(escape, 1))
        __asm__ volatile("divl (%0)" : : "b"(memory + X86_PAGE) : "rax", "rdx", "memory");
    seen.faults = 0;
    *byte_at(X86_PAGE) = 1;
    assert_int_equal(seen.faults, 1);
    assert_int_equal(calls, 1);
}

static void test_timers_interrupt_steps(void **state)
{
    unsigned writes = 0;

    (void)state;
    handle(SIGPROF, count, SA_RESTART);
    watch_all();
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (; calls < 20; writes++)
        *byte_at(0) = 1;
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    assert_in_range(seen.faults, writes + calls, writes + 2 * calls);
    assert_int_equal(*byte_at(40), calls);
}

static void use_much_stack(void)
{
    volatile char room[100000];

    for (size_t i = 0; i < sizeof room; i += 64)
        room[i] = 1;
    *byte_at(X86_PAGE) = room[0];
}

__attribute__((noinline)) static unsigned overflow(volatile unsigned *outer)
{
    volatile unsigned room[256] = {*outer};

    return room[0] == 1 ? 0 : overflow(room) + room[1];
}

static void test_a_small_signal_stack(void **state)
{
    size_t size = round_up(sysconf(_SC_SIGSTKSZ) + 16384, X86_PAGE);
    char *guard = mmap(NULL, 32 * X86_PAGE + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    stack_t stack = {.ss_sp = guard + 32 * X86_PAGE, .ss_size = size}, after;

    (void)state;
    mprotect(stack.ss_sp, size, PROT_READ | PROT_WRITE);
    assert_int_equal(sigaltstack(&stack, NULL), 0);
    handle(SIGSEGV, jump, SA_ONSTACK);
    watch_all();
    seen.also = use_much_stack;
    *byte_at(0) = 1;
    assert_int_equal(*byte_at(0) + *byte_at(X86_PAGE), 2);
    sigaltstack(NULL, &after);
    assert_ptr_equal(after.ss_sp, stack.ss_sp);
    if (!sigsetjmp(escape, 1))
        overflow(&(unsigned){0});
    assert_int_equal(calls, 1);
}

#define ENDS_WITH(test, number) cmocka_unit_test_prestate(test, (void *)(number))

int main(void)
{
    const struct CMUnitTest tests[] = {
        ENDS_WITH(test_a_crash_stays_a_crash, SIGSEGV),
        ENDS_WITH(test_a_crash_beside_a_watched_page, SIGSEGV),
        ENDS_WITH(test_a_crash_on_a_page_once_watched, SIGSEGV),
        ENDS_WITH(test_a_crash_in_the_handler, SIGSEGV),
        ENDS_WITH(test_a_one_shot_handler, SIGSEGV),
        ENDS_WITH(test_a_sent_signal_ends_the_process, SIGSEGV),
        ENDS_WITH(test_a_breakpoint_ends_the_process, SIGTRAP),
        cmocka_unit_test(test_handlers_get_only_their_own_signals),
        cmocka_unit_test(test_read_only_memory_stays_so),
        cmocka_unit_test(test_another_signal_of_the_stepped_instruction),
        cmocka_unit_test(test_timers_interrupt_steps),
        cmocka_unit_test(test_a_small_signal_stack),
    };

    return run_watched_tests(tests, ARRAY_COUNT(tests));
}
