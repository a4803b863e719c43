/* Which pages are protected, and what gets through them. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "watched.h"

static unsigned faults_of_write(size_t offset)
{
    unsigned before = seen.faults;

    *byte_at(offset) = 1;
    return seen.faults - before;
}

static unsigned faults_of_read(size_t offset)
{
    unsigned before = seen.faults;

    (void)*byte_at(offset);
    return seen.faults - before;
}

static void test_watches_overlap(void **state)
{
    (void)state;
    assert_true(hostwatch_add(address_of(100), 2 * X86_PAGE, HOSTWATCH_WRITES));
    assert_true(hostwatch_add(address_of(X86_PAGE), 1, HOSTWATCH_ACCESSES));
    assert_int_equal(faults_of_write(0), 1);
    assert_int_equal(faults_of_read(0), 0);
    assert_int_equal(faults_of_read(X86_PAGE + 9), 1);
    assert_int_equal(faults_of_write(3 * X86_PAGE), 0);
    assert_int_equal(hostwatch_first_seen(address_of(5), BYTES, false), address_of(X86_PAGE));
    assert_int_equal(hostwatch_first_seen(address_of(5), UINT64_MAX, true), address_of(5));
    assert_int_equal(hostwatch_first_seen(address_of(5), 0, true), 0);

    hostwatch_remove(address_of(X86_PAGE), 1, HOSTWATCH_ACCESSES);
    assert_int_equal(faults_of_read(X86_PAGE), 0);
    assert_int_equal(faults_of_write(X86_PAGE), 1);
    hostwatch_remove(address_of(100), 2 * X86_PAGE, HOSTWATCH_WRITES);
    assert_int_equal(faults_of_write(X86_PAGE), 0);
}

static void test_a_pass_lets_system_calls_through(void **state)
{
    int zeros = open("/dev/zero", O_RDONLY);
    struct hostwatch_pass pass = hostwatch_pass_begin(address_of(10), 10);

    (void)state;
    watch_all(); /* after the pass has begun */
    assert_int_equal(read(zeros, memory + 10, 10), 10);
    assert_int_equal(faults_of_write(10), 0);
    errno = EDOM;
    hostwatch_pass_end(&pass);
    assert_int_equal(faults_of_write(10), 1);
    assert_int_equal(errno, EDOM);
    assert_int_equal(read(zeros, memory + 10, 10), -1);
    assert_int_equal(errno, EFAULT);
}

static void test_a_spared_page_is_reported(void **state)
{
    (void)state;
    watch_all();
    hostwatch_spare(address_of(X86_PAGE + 1), 1, HOSTWATCH_UNSAFE);
    assert_int_equal(hostwatch_take_lapses(), 1);
    assert_int_equal(faults_of_write(X86_PAGE), 0);
    assert_int_equal(faults_of_write(0), 1);
    unwatch_all();
    assert_false(hostwatch_add(address_of(0), BYTES, HOSTWATCH_ACCESSES));
    unwatch_all();
    hostwatch_dismiss(address_of(0), BYTES);
    assert_true(hostwatch_admit(address_of(0), BYTES, false));
    watch_all();
    assert_int_equal(faults_of_write(X86_PAGE), 1);
}

static void test_a_signal_stack_is_spared_before_it_is_admitted(void **state)
{
    (void)state;
    hostwatch_dismiss(address_of(0), BYTES);
    hostwatch_spare(address_of(0), 100, HOSTWATCH_SIGNAL_STACK);
    assert_true(hostwatch_admit(address_of(100), BYTES - 100, false));
    assert_false(hostwatch_add(address_of(100), BYTES - 100, HOSTWATCH_ACCESSES));
    assert_int_equal(faults_of_write(0), 0);
    assert_int_equal(faults_of_write(X86_PAGE), 1);
}

static void test_admissions_are_known_to_the_byte(void **state)
{
    (void)state;
    hostwatch_dismiss(address_of(0), BYTES);
    assert_true(hostwatch_admit(address_of(70), 3, false));
    assert_true(hostwatch_admit(address_of(200), 2 * X86_PAGE, false));
    for (size_t at = 0; at < 3 * X86_PAGE; at++)
        assert_int_equal(hostwatch_has_admitted(address_of(at), 1),
                         (at >= 70 && at < 73) || (at >= 200 && at < 200 + 2 * X86_PAGE));
    hostwatch_dismiss(address_of(70), 3);
    assert_false(hostwatch_has_admitted(address_of(0), 200));
    assert_true(hostwatch_has_admitted(address_of(0), UINT64_MAX));
}

static void test_memory_may_be_unmapped_first(void **state)
{
    (void)state;
    watch_all();
    munmap(memory + X86_PAGE, X86_PAGE);
    hostwatch_dismiss(address_of(0), 3 * X86_PAGE);
    assert_int_equal(faults_of_write(2 * X86_PAGE), 0);
    assert_int_equal(faults_of_write(3 * X86_PAGE), 1);
    assert_int_equal(hostwatch_take_lapses(), 0);
}

static void touch_another_page(void)
{
    *byte_at(2 * X86_PAGE) += 1;
    *byte_at(1) += 1;
}

static void test_the_observer_may_fault(void **state)
{
    (void)state;
    watch_all();
    seen.also = touch_another_page;
    *byte_at(0) = 7;
    assert_int_equal(*byte_at(0) + *byte_at(1) + *byte_at(2 * X86_PAGE), 9);
    assert_int_equal(faults_of_write(0) + faults_of_write(2 * X86_PAGE), 2);
}

enum { THREADS = 4, ADDS = 2000 };
static _Atomic unsigned threads_done;

static void *add(void *counter)
{
    for (int i = 0; i < ADDS; i++)
        ++*(_Atomic uint32_t *)counter;
    threads_done++;
    return NULL;
}

static void run_threads(size_t distance, bool toggles)
{
    pthread_t threads[THREADS];

    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, add, memory + i * distance), 0);
    while (toggles && threads_done < THREADS) {
        unwatch_all();
        hostwatch_add(address_of(0), BYTES, HOSTWATCH_ACCESSES);
        sched_yield();
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void test_threads_on_their_own_pages_are_all_seen(void **state)
{
    (void)state;
    watch_all();
    run_threads(X86_PAGE, false);
    assert_int_equal(seen.faults, THREADS * ADDS);
    assert_int_equal(seen.contended, 0);
}

static void test_threads_on_one_page(void **state)
{
    (void)state;
    watch_all();
    run_threads(0, false);
    if (method == HOSTWATCH_KEYS)
        assert_int_equal(seen.faults, THREADS * ADDS);
    assert_int_equal(faults_of_write(4), 1);
    assert_int_equal(*(uint32_t *)memory, THREADS * ADDS);
}

static void test_a_watch_may_end_during_a_fault(void **state)
{
    (void)state;
    watch_all();
    run_threads(0, true);
    assert_int_equal(*(uint32_t *)memory, THREADS * ADDS);
}

static void use_memory_unseen(void)
{
    struct sigaction action;

    sigaction(SIGSEGV, NULL, &action);
    _exit(faults_of_write(0) || action.sa_handler != SIG_DFL ||
          read(open("/dev/zero", O_RDONLY), memory, BYTES) != BYTES);
}

static void test_a_forked_child_is_not_watched(void **state)
{
    (void)state;
    watch_all();
    assert_int_equal(status_of(use_memory_unseen), 0);
    assert_int_equal(faults_of_write(0), 1);
}

static void test_running_out_of_mappings(void **state)
{
    enum { MOST = 1 << 17 };
    char *filler = mmap(NULL, 2UL * MOST * X86_PAGE, PROT_NONE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    size_t made = 0;

    (void)state;
    watch_all();
    while (made < MOST && !mprotect(filler + 2 * made * X86_PAGE, X86_PAGE, PROT_READ))
        made++;
    *byte_at(3 * X86_PAGE) = 5;
    munmap(filler, 2UL * MOST * X86_PAGE);
    assert_int_equal(*byte_at(3 * X86_PAGE), 5);
    assert_int_equal(hostwatch_take_lapses(), made < MOST && method == HOSTWATCH_MPROTECT);
}

static void *inspect_pointer(void *address)
{
    return (void *)(uintptr_t)hostwatch_inspect((uintptr_t)address, 64);
}

static void *inspect_from_another_thread(void *address)
{
    pthread_t thread;
    void *kind;

    pthread_create(&thread, NULL, inspect_pointer, address);
    pthread_join(thread, &kind);
    return kind;
}

static void *have_own_stack_inspected(void *unused)
{
    (void)unused;
    return inspect_from_another_thread(__builtin_frame_address(0));
}

static void test_inspection(void **state)
{
    static __thread char local[64];
    static const char constant[64] = "x";
    static char zeroed[64];
    char *heap = malloc(64);
    pthread_t thread;
    void *kind;

    (void)state;
    assert_int_equal(inspect_pointer(__builtin_frame_address(0)), HOSTWATCH_STACK);
    assert_int_equal(inspect_pointer(local), HOSTWATCH_STACK);
    pthread_create(&thread, NULL, have_own_stack_inspected, NULL);
    pthread_join(thread, &kind);
    assert_int_equal(kind, HOSTWATCH_STACK);
    assert_int_equal(inspect_pointer((void *)constant), HOSTWATCH_READ_ONLY);
    assert_int_equal(inspect_pointer(test_inspection), HOSTWATCH_UNUSUAL);
    assert_int_equal(inspect_pointer(memory + BYTES), HOSTWATCH_UNUSUAL);
    assert_int_equal(inspect_pointer(NULL), HOSTWATCH_UNUSUAL);
    kind = inspect_pointer(zeroed);
    assert_true(kind == (void *)HOSTWATCH_WRITABLE || kind == (void *)HOSTWATCH_FRAGILE);
    assert_ptr_equal(inspect_pointer(heap), kind);
    watch_all();
    assert_int_equal(inspect_pointer(memory), HOSTWATCH_WRITABLE);
    free(heap);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_watches_overlap),
        cmocka_unit_test(test_a_pass_lets_system_calls_through),
        cmocka_unit_test(test_a_spared_page_is_reported),
        cmocka_unit_test(test_a_signal_stack_is_spared_before_it_is_admitted),
        cmocka_unit_test(test_admissions_are_known_to_the_byte),
        cmocka_unit_test(test_memory_may_be_unmapped_first),
        cmocka_unit_test(test_the_observer_may_fault),
        cmocka_unit_test(test_threads_on_their_own_pages_are_all_seen),
        cmocka_unit_test(test_threads_on_one_page),
        cmocka_unit_test(test_a_watch_may_end_during_a_fault),
        cmocka_unit_test(test_a_forked_child_is_not_watched),
        cmocka_unit_test(test_running_out_of_mappings),
        cmocka_unit_test(test_inspection),
    };

    return run_watched_tests(tests, ARRAY_COUNT(tests));
}
