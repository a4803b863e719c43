/* The host's accesses under `warpbee race`, on the stand-in driver. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "races/checked.h"

static const struct outcome *run_spans(const char *options, const char *scenario)
{
    return check_races("", options, "'" HERE "/host_spans' %s", scenario);
}

static const struct outcome *run_unharmed(const char *scenario)
{
    return check_races("", "", "'" HERE "/host_unharmed' %s", scenario);
}

static void assert_ran(const struct outcome *outcome)
{
    assert_report_value(outcome, "command.status", "0");
}

static void assert_only_race(const struct outcome *outcome, const char *source, const char *mark)
{
    assert_marked_race(outcome, source, mark);
    assert_ran(outcome);
}

static void test_calls_of_the_c_library_are_exact(void **state)
{
    const char *source = SOURCES "/libc.c";
    unsigned download = marked_line(source, "/* DOWNLOAD */", 0);
    unsigned last = marked_line(source, "USE(recvmmsg", 0);

    (void)state;
    assert_clean(check_races("", "", "'" HERE "/host_libc' 99 116"));
    for (int offset = 100; offset <= 115; offset += 15) {
        const struct outcome *outcome = check_races("", "", "'" HERE "/host_libc' %d", offset);
        unsigned count = 0;

        assert_ran(outcome);
        for (unsigned line = 0; line < last; count++) {
            line = marked_line(source, "    USE(", line);
            assert_race(outcome, "libc.c", download, line);
        }
        assert_finding_counts(outcome, count, 0);
    }
}

static void test_a_watch_lasts_until_the_wait(void **state)
{
    (void)state;
    assert_only_race(run_spans("", "uploads"), SOURCES "/spans.c", "/* UPLOAD */");
    assert_only_race(run_spans("", "many_ranges"), SOURCES "/spans.c", "/* MANY */");
}

static void assert_race_with_kernel(const struct outcome *outcome, const char *mark)
{
    const char *line = report_value(outcome, "findings.0.accesses.1.line");

    assert_finding_counts(outcome, 1, 0);
    assert_non_null(line);
    assert_int_equal(strtoul(line, NULL, 10), marked_line(SOURCES "/spans.c", mark, 0));
}

static void test_what_a_kernel_reaches(void **state)
{
    (void)state;
    assert_race_with_kernel(run_spans("", "parameter"), "/* PARAMETER */");
    assert_unchecked(run_spans("", "hidden_pointer"), "host memory that was not watched");
    assert_race_with_kernel(run_spans("--watch all", "hidden_pointer"), "/* HIDDEN */");
}

static void test_without_watches_the_check_is_incomplete(void **state)
{
    static const char *const scenarios[] = {"parameter", "hidden_pointer", "another_thread_waits",
                                            "later_work", "on_the_stack"};

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(scenarios); i++) {
        const struct outcome *outcome = run_spans("--watch none", scenarios[i]);

        assert_ran(outcome);
        assert_finding_counts(outcome, 0, 0);
        assert_unchecked(outcome, "not watched: --watch is none");
    }
}

static void test_polling_a_flag_is_clean(void **state)
{
    (void)state;
    assert_clean(run_spans("--host-accesses 1000", "polling"));
}

static void test_the_budget_lasts_until_a_synchronise(void **state)
{
    const struct outcome *outcome = run_spans("--host-accesses 1000", "budget");
    unsigned line = marked_line(SOURCES "/spans.c", "/* AGAIN */", 0);

    (void)state;
    assert_ran(outcome);
    assert_unchecked(outcome, "after 1000 host accesses");
    assert_race(outcome, "spans.c", line, line + 1);
}

static void test_other_threads_are_watched_a_little_longer(void **state)
{
    (void)state;
    assert_only_race(run_spans("", "another_thread_waits"), SOURCES "/spans.c", "/* LINGERS */");
    assert_clean(run_spans("--host-threads trusted", "another_thread_waits"));
}

static void test_a_host_function_is_watched_for_later_work(void **state)
{
    (void)state;
    assert_only_race(run_spans("", "later_work"), SOURCES "/spans.c", "/* LATER */");
    assert_clean(run_spans("--host-accesses 1000", "woken_by_function"));
}

static void assert_only_unchecked(const char *scenario, const char *text)
{
    const struct outcome *outcome = run_spans("", scenario);

    assert_ran(outcome);
    assert_finding_counts(outcome, 0, 0);
    assert_unchecked(outcome, text);
}

static void test_what_cannot_be_seen_is_reported(void **state)
{
    (void)state;
    assert_only_unchecked("unknown_instruction", "could not be decoded");
    assert_only_unchecked("string_beside", "string functions");
    assert_only_unchecked("on_the_stack", "lies on a stack");
}

static void test_signals_work_as_before(void **state)
{
    (void)state;
    assert_clean(run_unharmed("handlers"));
    assert_clean(run_unharmed("blocked_signals"));
    assert_int_equal(run_unharmed("crash")->status, 128 + SIGSEGV);
}

static void test_forks_and_resets(void **state)
{
    (void)state;
    assert_clean(run_unharmed("forks"));
    assert_clean(run_unharmed("reset"));
}

/* An old size of 0 asks for a second mapping, and any other for a move. */
static void test_a_watched_page_can_be_mapped_elsewhere(void **state)
{
    (void)state;
    for (int keys = 0; keys <= 1; keys++) {
        for (int old_size = 0; old_size <= 12288; old_size += 12288) {
            const struct outcome *outcome =
                check_races(keys ? "" : "WARPBEE_PROTECTION_KEYS=0", "",
                            "'" HERE "/host_unharmed' remaps %d", old_size);

            assert_ran(outcome);
            assert_non_null(strstr(outcome->output, "watched pages that had to be left open"));
        }
    }
}

static void test_neighbours_on_a_page(void **state)
{
    const struct outcome *outcome = run_unharmed("neighbours");

    (void)state;
    assert_only_race(outcome, SOURCES "/unharmed.c", "/* NEIGHBOURS */");
    assert_non_null(strstr(outcome->output, "before 1\nduring 2\n"));
    outcome = run_unharmed("heap");
    assert_ran(outcome);
    assert_finding_counts(outcome, 0, 0);
    assert_non_null(strstr(outcome->output, "listed\n"));
}

static void test_programs_without_cuda_are_left_alone(void **state)
{
    (void)state;
    assert_ran(check_races("", "", "'" HERE "/host_bystander' callers_stack"));
    assert_ran(check_races("", "", "'" HERE "/host_bystander' first_calls"));
    assert_ran(check_races("", "", "'" HERE "/host_bystander' list_of_libraries"));
    assert_ran(check_races("", "", "'" HERE "/host_bystander' interposed"));
}

static const struct outcome *run_interrupted(const char *scenario)
{
    const struct outcome *outcome = check_races("", "", "'" HERE "/host_interrupted' %s", scenario);

    assert_ran(outcome);
    return outcome;
}

static void test_the_watch_outlasts_calls_that_never_return(void **state)
{
    (void)state;
    assert_marked_race(run_interrupted("jumps"), SOURCES "/interrupted.c", "/* AFTERWARDS */");
    assert_marked_race(run_interrupted("cancelled"), SOURCES "/interrupted.c", "/* AFTERWARDS */");
}

static void test_threads_with_every_signal_blocked(void **state)
{
    (void)state;
    assert_clean(run_interrupted("masked_threads"));
    assert_finding_counts(run_interrupted("detached_threads"), 0, 0);
}

static void test_children_reach_watched_pages(void **state)
{
    (void)state;
    assert_marked_race(run_interrupted("children"), SOURCES "/interrupted.c", "/* AFTERWARDS */");
    assert_finding_counts(run_interrupted("forks_among_steps"), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_calls_of_the_c_library_are_exact),
        cmocka_unit_test(test_a_watch_lasts_until_the_wait),
        cmocka_unit_test(test_what_a_kernel_reaches),
        cmocka_unit_test(test_without_watches_the_check_is_incomplete),
        cmocka_unit_test(test_polling_a_flag_is_clean),
        cmocka_unit_test(test_the_budget_lasts_until_a_synchronise),
        cmocka_unit_test(test_other_threads_are_watched_a_little_longer),
        cmocka_unit_test(test_a_host_function_is_watched_for_later_work),
        cmocka_unit_test(test_what_cannot_be_seen_is_reported),
        cmocka_unit_test(test_signals_work_as_before),
        cmocka_unit_test(test_forks_and_resets),
        cmocka_unit_test(test_a_watched_page_can_be_mapped_elsewhere),
        cmocka_unit_test(test_neighbours_on_a_page),
        cmocka_unit_test(test_programs_without_cuda_are_left_alone),
        cmocka_unit_test(test_the_watch_outlasts_calls_that_never_return),
        cmocka_unit_test(test_threads_with_every_signal_blocked),
        cmocka_unit_test(test_children_reach_watched_pages),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
