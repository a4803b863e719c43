/* Each form of copy and memset is reported with exactly the bytes that it moves. */
#include <stdio.h>
#include <stdlib.h>

#include "races/checked.h"

static void check_program(const char *program)
{
    const struct outcome *outcome = check_races("", "", HERE "/%s touched", program);
    unsigned long forms = 0, bytes = 0;
    char expected[64];

    for (const char *count; (count = report_value(outcome, "findings.%lu.count", forms)); forms++)
        bytes += strtoul(count, NULL, 10);
    snprintf(expected, sizeof expected, "forms %lu, bytes %lu.", forms, bytes);
    assert_contains(outcome->output, expected);
    assert_finding_counts(outcome, forms, 0);
    assert_clean(check_races("", "", HERE "/%s spared", program));
}

TEST(legacy_entries_move_exact_bytes)
{
    check_program("copy_shapes");
}

TEST(per_thread_entries_move_exact_bytes)
{
    check_program("copy_shapes_per_thread");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(legacy_entries_move_exact_bytes),
        cmocka_unit_test(per_thread_entries_move_exact_bytes),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
