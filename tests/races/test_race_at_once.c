/* A program whose parts must run at once still finishes when it is checked. */
#include "races/checked.h"

static void assert_finishes(const char *argument)
{
    assert_clean(
        check_races("STANDIN_EAGER=1", "", "'" BUILD_DIR "/gpu/race-at_once' %s", argument));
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
