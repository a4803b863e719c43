/* A race is found although the program dies before its kernel has run. */
#include "base/util.h"
#include "races/checked.h"

#define SOURCE SOURCE_DIR "/tests/races/crashes.cu"

TEST(the_last_kernel_is_judged_and_the_signal_kept)
{
    static const struct {
        const char *way, *signal;
    } deaths[] = {{"abort", "6"}, {"assert", "6"}, {"segv", "11"}};
    unsigned write = marked_line(SOURCE, "// RACE", 0);

    for (size_t i = 0; i < ARRAY_COUNT(deaths); i++) {
        const struct outcome *outcome =
            check_races("", "", "'" BUILD_DIR "/gpu/race-crashes' %s", deaths[i].way);

        assert_race(outcome, SOURCE, write, marked_line(SOURCE, "// RACE", write));
        assert_report_value(outcome, "command.signal", deaths[i].signal);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_kernel_is_judged_and_the_signal_kept)};

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
