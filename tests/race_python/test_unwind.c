/* Remembered stacks are those that the C library finds, and a peek survives any address. */
#include <alloca.h>
#include <execinfo.h>
#include <sys/mman.h>

#include "agent/agent.h"
#include "base/util.h"
#include "checker/memo.h"
#include "checker/unwind.h"
#include "hostwatch/hostwatch.h"
#include "hostwatch/peek.h"
#include "support/test.h"

enum { ROOM = 12, DEEPEST = 16, ROUNDS = 20000 };

static uint64_t path;
static volatile unsigned returns; /* keeps calls from becoming jumps */

void agent_log(const char *format, ...)
{
    fail_msg("%s", format);
}

__attribute__((noinline)) static void compare(void)
{
    void *expected[ROOM + 4];
    uint64_t found[ROOM];
    int count = backtrace(expected, ARRAY_COUNT(expected)), first = 0;
    unsigned depth = unwind_from((uintptr_t)__builtin_return_address(0),
                                 (uintptr_t)__builtin_dwarf_cfa(), found, ROOM);

    while (expected[first++] != __builtin_return_address(0))
        continue;
    assert_int_equal(depth, min_u64(count - first, ROOM));
    assert_memory_equal(found, expected + first, depth * sizeof *found);
}

static void descend(unsigned depth);

/* Its two calls leave the same stack but for one return address. */
__attribute__((noinline)) static void fork_in_road(unsigned depth)
{
    if (random_below(&path, 2)) {
        descend(depth);
        returns += 1;
    } else {
        returns += 2;
        descend(depth);
        returns += 3;
    }
}

__attribute__((noinline)) static void grow(unsigned depth)
{
    size_t size = 1 + 64 * random_below(&path, 3);
    volatile char *room = alloca(size);

    for (size_t i = 0; i < size; i++)
        room[i] = 0;
    descend(depth);
    returns += room[0];
}

__attribute__((noinline)) static void descend(unsigned depth)
{
    if (depth)
        fork_in_road(depth - 1);
    else
        compare();
    returns++;
}

static void stacks_are_exact(void **state)
{
    (void)state;
    for (unsigned round = 0; round < ROUNDS; round++)
        grow(random_below(&path, DEEPEST));
}

static void on_signal(int number)
{
    (void)number;
    descend(1);
}

static void stacks_pass_through_signals(void **state)
{
    (void)state;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    for (unsigned round = 0; round < 20; round++)
        raise(SIGUSR1);
}

static void a_full_memo_only_forgets(void **state)
{
    enum { KEYS = 1 << 20 };
    unsigned known = 0;

    for (uint32_t i = 1; i < KEYS; i++)
        memo_put(memo_mix(0, i), i);
    for (uint32_t i = 1; i < KEYS; i++) {
        uint32_t value = memo_get(memo_mix(0, i));

        assert_true(!value || value == i);
        known += value != 0;
    }
    assert_in_range(known, KEYS / 5, KEYS / 4);
    stacks_are_exact(state);
}

static void a_peek_gives_zero_for_a_fault(void **state)
{
    uint64_t word = 7,
             page = (uintptr_t)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    (void)state;
    if (!hostwatch_start((struct hostwatch_setup){.sigaction = sigaction}))
        skip();
    assert_int_equal(hostwatch_peek((uintptr_t)&word), word);
    assert_int_equal(hostwatch_peek(page), 0);
    assert_int_equal(hostwatch_peek(0), 0);
    assert_int_equal(hostwatch_peek(UINT64_C(0xdddddddddddddddd)), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_are_exact),
        cmocka_unit_test(stacks_pass_through_signals),
        cmocka_unit_test(a_full_memo_only_forgets),
        cmocka_unit_test(a_peek_gives_zero_for_a_fault),
    };

    unwind_start();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
