/* managing.c under `warpbee race`. */
#include "races/checked.h"

#define SOURCE SOURCE_DIR "/tests/race_memory/managing.c"
#define PROGRAM HERE "/managing "
#define check(arguments) check_races("", "", PROGRAM arguments)

#define NOT_SERVED "stayed the driver's"

static void assert_race_in(const struct outcome *outcome, const char *kind, const char *variable)
{
    assert_finding_counts(outcome, 1, 0);
    assert_report_value(outcome, "command.status", "0");
    assert_report_value(outcome, "complete", "true");
    assert_report_value(outcome, "findings.0.allocation.kind", kind);
    assert_report_value(outcome, "findings.0.allocation.variable", variable);
}

static void assert_unserved(const struct outcome *outcome)
{
    assert_report_value(outcome, "command.status", "0");
    assert_finding_counts(outcome, 0, 0);
    assert_unchecked(outcome, NOT_SERVED);
}

TEST(served_memory_answers_as_the_drivers_does)
{
    assert_int_equal(run_line(PROGRAM "queries")->status, 0);
    assert_clean(check("queries"));
}

TEST(advice_and_prefetches_are_kept_for_each_page)
{
    assert_clean(check("advice"));
}

TEST(a_discard_is_a_write)
{
    assert_marked_race(check("discard"), SOURCE, "/* discard");
}

TEST(a_prefetch_keeps_its_place_in_the_legacy_stream)
{
    assert_clean(check("prefetch_orders"));
}

TEST(copies_complete_as_with_managed_memory)
{
    unsigned first = marked_line(SOURCE, "/* copied", 0);

    assert_unguaranteed(check("copy_out"), SOURCE, first, first + 1);
}

TEST(the_host_is_watched_in_managed_memory)
{
    assert_race_in(check("read_early"), "managed", "null");
    assert_clean(check("read_early fixed"));
}

TEST(the_drivers_managed_memory_is_unchecked)
{
    assert_unserved(check_races("", "--managed real", PROGRAM "read_early"));
    assert_unserved(check_races("", "--managed real", PROGRAM "managed_variable early"));
    assert_unserved(check_races("STANDIN_FAULT=no-memory", "", PROGRAM "queries"));
}

TEST(device_variables_have_names)
{
    assert_race_in(check("device_variable"), "device_variable", "counter");
    assert_clean(check("device_variable fixed"));
    assert_race_in(check("hidden_variable"), "device_variable", "hidden");
    assert_clean(check("hidden_variable fixed"));
}

TEST(managed_variables_are_served_and_watched)
{
    assert_int_equal(run_line(PROGRAM "managed_variable")->status, 0);
    assert_clean(check("managed_variable"));
    assert_clean(check("managed_variable separate"));
    assert_race_in(check("managed_variable early"), "managed", "total");
}

TEST(variables_stay_the_drivers_where_some_gpu_would_not_find_ours)
{
    assert_unserved(check_races("STANDIN_FAULT=refuse", "", PROGRAM "managed_variable"));
    assert_unserved(check_races("STANDIN_FAULT=no-register", "", PROGRAM "managed_variable"));
    assert_unserved(check_races("STANDIN_GPUS=90,80", "", PROGRAM "managed_variable"));
}

TEST(variables_outlive_a_context_and_end_with_their_module)
{
    assert_clean(check("reset"));
    assert_clean(check("reload"));
}

TEST(a_context_that_was_expected_to_end_is_watched_again)
{
    assert_marked_race(check("survive"), SOURCE, "/* survived");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(served_memory_answers_as_the_drivers_does),
        cmocka_unit_test(advice_and_prefetches_are_kept_for_each_page),
        cmocka_unit_test(a_discard_is_a_write),
        cmocka_unit_test(a_prefetch_keeps_its_place_in_the_legacy_stream),
        cmocka_unit_test(copies_complete_as_with_managed_memory),
        cmocka_unit_test(the_host_is_watched_in_managed_memory),
        cmocka_unit_test(the_drivers_managed_memory_is_unchecked),
        cmocka_unit_test(device_variables_have_names),
        cmocka_unit_test(managed_variables_are_served_and_watched),
        cmocka_unit_test(variables_stay_the_drivers_where_some_gpu_would_not_find_ours),
        cmocka_unit_test(variables_outlive_a_context_and_end_with_their_module),
        cmocka_unit_test(a_context_that_was_expected_to_end_is_watched_again),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
