#include "watched.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

uint8_t *memory;
enum hostwatch_method method;
struct seen seen;

static void observe(const struct hostwatch_fault *fault)
{
    void (*also)(void) = seen.also;

    seen.faults++;
    seen.undecoded += !fault->is_decoded;
    seen.contended += fault->is_contended;
    for (unsigned i = 0; i < fault->accesses.count; i++) {
        unsigned index = seen.count++;

        if (index < KEPT_ACCESSES)
            seen.list[index] = fault->accesses.list[i];
    }
    if (also) {
        seen.also = NULL;
        also();
    }
}

void watch_all(void)
{
    seen = (struct seen){0};
    assert_true(hostwatch_add(address_of(0), BYTES, HOSTWATCH_ACCESSES));
}

void unwatch_all(void)
{
    hostwatch_remove(address_of(0), BYTES, HOSTWATCH_ACCESSES);
}

int status_of(void (*function)(void))
{
    int status = -1;
    pid_t child = fork();

    if (!child) {
        function();
        _exit(0);
    }
    waitpid(child, &status, 0);
    return status;
}

static void (*running_test)(void **);

/* cmocka and the sanitizers install handlers of their own, so each test has a process in which the
 * watch starts after them. A failed assertion aborts it. */
static void run_in_child(void)
{
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    alarm(120);
    enum hostwatch_method started = hostwatch_start(
        (struct hostwatch_setup){observe, sigaction, .may_use_keys = method == HOSTWATCH_KEYS});

    assert_int_equal(started, method);
    memory = mmap(NULL, BYTES + 2 * X86_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memory += X86_PAGE;
    assert_return_code(mprotect(memory, BYTES, PROT_READ | PROT_WRITE), 0);
    assert_true(hostwatch_admit(address_of(0), BYTES, false));
    running_test(NULL);
}

static void run_isolated(void **state)
{
    const struct CMUnitTest *test = *state;

    running_test = test->test_func;
    fflush(NULL);
    int status = status_of(run_in_child);
    int expected = (int)(intptr_t)test->initial_state;

    assert_int_equal(WIFSIGNALED(status) ? WTERMSIG(status) : status, expected);
}

static bool has_keys(void)
{
    int key = pkey_alloc(0, 0);

    return key > 0 && !pkey_free(key);
}

int run_watched_tests(const struct CMUnitTest *tests, size_t count)
{
    struct CMUnitTest *wrapped = calloc(count, sizeof *wrapped);
    int failures = 0;

    for (size_t i = 0; i < count; i++)
        wrapped[i] =
            (struct CMUnitTest){tests[i].name, run_isolated, .initial_state = (void *)&tests[i]};
    method = HOSTWATCH_MPROTECT;
    failures += _cmocka_run_group_tests("mprotect", wrapped, count, NULL, NULL);
    method = HOSTWATCH_KEYS;
    if (has_keys())
        failures += _cmocka_run_group_tests("keys", wrapped, count, NULL, NULL);
    else
        puts("skipped: this machine has no protection keys");
    free(wrapped);
    return failures;
}
