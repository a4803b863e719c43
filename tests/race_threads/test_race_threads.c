/* Edges between host threads carry CUDA's, and nothing else does. */
#include <string.h>

#include "base/util.h"
#include "races/checked.h"

#define HANDOVERS BUILD_DIR "/tests/race_threads/handovers"

TEST(every_kind_of_lock_gives_an_edge)
{
    static const char *const ways[] = {"mutex",     "trylock", "rwlock",  "spinlock", "c11-mutex",
                                       "semaphore", "once",    "barrier", "condition"};

    for (size_t i = 0; i < ARRAY_COUNT(ways); i++)
        assert_clean(check_races("", "", HANDOVERS " by %s", ways[i]));
}

TEST(a_flag_or_the_wrong_lock_gives_none)
{
    static const char *const ways[] = {"flag", "other-mutex", "failed-trylock", "drivers-lock",
                                       "runtimes-lock"};

    for (size_t i = 0; i < ARRAY_COUNT(ways); i++)
        assert_marked_race(check_races("", "", HANDOVERS " by %s", ways[i]),
                           SOURCE_DIR "/tests/race_threads/handovers.c", "// RACE");
}

TEST(the_advice_knows_of_another_threads_synchronise)
{
    const struct outcome *outcome = check_races("", "", HANDOVERS " by flag");

    assert_non_null(strstr(report_value(outcome, "findings.0.advice"), "--host-threads trusted"));
    outcome = check_races("", "", HANDOVERS " unawaited");
    assert_finding_counts(outcome, 1, 0);
    assert_null(strstr(report_value(outcome, "findings.0.advice"), "--host-threads trusted"));
}

TEST(trusted_threads_follow_every_synchronise)
{
    assert_clean(check_races("", "--host-threads trusted", HANDOVERS " by flag"));
}

TEST(creations_and_joins_give_edges)
{
    assert_clean(check_races("", "", HANDOVERS " generations"));
    assert_clean(check_races("", "", HANDOVERS " made-by-once"));
}

TEST(a_host_function_passes_its_stream_on)
{
    assert_clean(check_races("", "", HANDOVERS " woken"));
    assert_clean(check_races("", "", HANDOVERS " woken through-runtime"));
}

TEST(a_pools_threads_are_trusted_both_ways)
{
    assert_clean(check_races("", "", HANDOVERS " pooled"));
}

TEST(a_thread_may_wait_on_a_watched_page)
{
    assert_clean(check_races("", "", HANDOVERS " neighbour"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_lock_gives_an_edge),
        cmocka_unit_test(a_flag_or_the_wrong_lock_gives_none),
        cmocka_unit_test(the_advice_knows_of_another_threads_synchronise),
        cmocka_unit_test(trusted_threads_follow_every_synchronise),
        cmocka_unit_test(creations_and_joins_give_edges),
        cmocka_unit_test(a_host_function_passes_its_stream_on),
        cmocka_unit_test(a_pools_threads_are_trusted_both_ways),
        cmocka_unit_test(a_thread_may_wait_on_a_watched_page),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
