/* allocating.c under `warpbee race`. */
#include "races/checked.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define SOURCE SOURCE_DIR "/tests/race_memory/allocating.c"
#define check(...) check_races("", "", HERE "/allocating " __VA_ARGS__)

static const struct kind {
    const char *name, *mark, *reported, *size;
} kinds[] = {
    {"device", "/* device:", "device", "256"},
    {"rows", "/* rows:", "device", "1536"},
    {"host", "/* host:", "pinned", "256"},
    {"flagged", "/* flagged:", "pinned", "256"},
    {"registered", "/* reg:", "registered", "300"},
    {"mapped", "/* mapped:", "device", "65536"},
    {"ipc", "/* ipc:", "device", "256"},
    {"pool", "/* pool:", "device", "256"},
};

static void assert_marked(const struct outcome *outcome, const char *mark, bool is_race)
{
    unsigned first = marked_line(SOURCE, mark, 0), second = marked_line(SOURCE, mark, first);

    assert_finding_counts(outcome, is_race, !is_race);
    (is_race ? assert_race : assert_unguaranteed)(outcome, SOURCE, first, second);
}

TEST(a_report_has_the_kind_the_size_and_the_allocating_line)
{
    for (const struct kind *kind = kinds; kind < kinds + ARRAY_COUNT(kinds); kind++) {
        const struct outcome *outcome = check("clash %s", kind->name);

        assert_marked(outcome, "/* clash", true);
        assert_report_value(outcome, "findings.0.offset", "7");
        assert_report_value(outcome, "findings.0.allocation.kind", kind->reported);
        assert_report_value(outcome, "findings.0.allocation.size", kind->size);
        assert_int_equal(
            strtoul(report_value(outcome, "findings.0.allocation.made_at.line"), NULL, 10),
            marked_line(SOURCE, kind->mark, 0));
    }
}

TEST(a_plain_free_may_wait_unless_the_memory_is_a_pools)
{
    for (const struct kind *kind = kinds; kind < kinds + ARRAY_COUNT(kinds); kind++) {
        const struct outcome *outcome = check("free_early %s", kind->name);
        bool is_pools = !strcmp(kind->name, "pool");

        assert_finding_counts(outcome, is_pools, !is_pools);
        assert_report_value(outcome, "findings.0.accesses.1.action", "free");
    }
    assert_clean(check("free_in_time device rows host flagged registered mapped pool"));
}

TEST(a_free_orders_other_work_without_a_guarantee)
{
    assert_marked(check("free_as_barrier"), "/* barrier", false);
}

TEST(a_failed_free_gives_no_edge_and_keeps_the_history)
{
    assert_marked_race(check("free_fails"), SOURCE, "/* failed");
}

TEST(registered_ranges_that_share_a_page_come_and_go_alone)
{
    assert_marked(check("register_neighbour"), "/* neighbour", false);
}

TEST(an_unmapping_ends_every_segment_in_its_range)
{
    const struct outcome *outcome = check("segments");

    assert_finding_counts(outcome, 0, 1);
    assert_report_value(outcome, "findings.0.count", "2");
    assert_clean(check("segments fixed"));
}

TEST(a_second_mapping_of_a_handle_is_unchecked)
{
    assert_unchecked(check("alias"), "second mappings");
    assert_clean(check("alias fixed"));
}

TEST(imported_memory_lasts_until_its_last_close)
{
    const struct outcome *outcome = check("import_twice");

    assert_marked(outcome, "/* imported", true);
    assert_unchecked(outcome, "another process");
}

static void assert_race_with(const struct outcome *outcome, const char *path, const char *action)
{
    assert_finding_counts(outcome, 1, 0);
    assert_report_value(outcome, path, action);
}

TEST(stream_ordered_allocation_and_free_are_writes)
{
    assert_race_with(check("ordered unready"), "findings.0.accesses.0.action", "allocate");
    assert_race_with(check("ordered early"), "findings.0.accesses.1.action", "free");
    assert_race_with(check("ordered late"), "findings.0.accesses.0.action", "free");
    assert_clean(check("ordered"));
}

TEST(memory_that_got_past_the_hooks_is_learned)
{
    const struct outcome *outcome = check("unseen");

    assert_race_with(outcome, "findings.0.allocation.kind", "device");
    assert_report_value(outcome, "findings.0.allocation.size", "1024");
    assert_report_value(outcome, "findings.0.offset", "512");
    assert_report_value(outcome, "complete", "true");
    assert_clean(check("unseen_changes"));
}

TEST(pageable_memory_starts_afresh_once_any_thread_has_synchronised)
{
    const struct outcome *outcome = check("reuse_pageable");

    assert_marked_race(outcome, SOURCE, "/* pageable");
    assert_report_value(outcome, "findings.0.allocation.kind", "pageable");
    assert_clean(check("reuse_pageable fixed"));
}

TEST(evicting_pageable_memory_that_is_in_use_is_unchecked)
{
    assert_unchecked(check("much_pageable"), "beyond the newest 4096");
    assert_clean(check("much_pageable fixed"));
}

TEST(history_ends_with_its_allocation)
{
    assert_clean(check_races("", "--history 1M", HERE "/allocating churn"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_has_the_kind_the_size_and_the_allocating_line),
        cmocka_unit_test(a_plain_free_may_wait_unless_the_memory_is_a_pools),
        cmocka_unit_test(a_free_orders_other_work_without_a_guarantee),
        cmocka_unit_test(a_failed_free_gives_no_edge_and_keeps_the_history),
        cmocka_unit_test(registered_ranges_that_share_a_page_come_and_go_alone),
        cmocka_unit_test(an_unmapping_ends_every_segment_in_its_range),
        cmocka_unit_test(a_second_mapping_of_a_handle_is_unchecked),
        cmocka_unit_test(imported_memory_lasts_until_its_last_close),
        cmocka_unit_test(stream_ordered_allocation_and_free_are_writes),
        cmocka_unit_test(memory_that_got_past_the_hooks_is_learned),
        cmocka_unit_test(pageable_memory_starts_afresh_once_any_thread_has_synchronised),
        cmocka_unit_test(evicting_pageable_memory_that_is_in_use_is_unchecked),
        cmocka_unit_test(history_ends_with_its_allocation),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
