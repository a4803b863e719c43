/* A program whose parts must run at once still finishes when it is checked. */
#include "races/checked.h"

#define SOURCE SOURCE_DIR "/tests/races/at_once.cu"

/* Order that comes from a flag alone cannot be seen, so the flag itself is reported. */
static void assert_finishes(const char *argument)
{
    const struct outcome *outcome =
        check_races("STANDIN_EAGER=1", "", "'" BUILD_DIR "/gpu/race-at_once' %s", argument);
    unsigned read = marked_line(SOURCE, "// FLAG", 0);

    assert_report_value(outcome, "command.status", "0");
    assert_race(outcome, SOURCE, read, marked_line(SOURCE, "// FLAG", read));
}

TEST(two_kernels_take_turns)
{
    assert_finishes("");
}

TEST(a_kernel_and_the_host_take_turns)
{
    assert_finishes("host");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_kernels_take_turns),
        cmocka_unit_test(a_kernel_and_the_host_take_turns),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
