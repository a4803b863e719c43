/* Events all the way from probes in traced processes to a consumer, on the stand-in driver. */
#include "agent/traced.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GPU BUILD_DIR "/gpu/"
#define SENDER GPU "event-sender " GPU "senders.cubin "

static uint64_t sum(const struct outcome *outcome, const char *name)
{
    char key[32];

    snprintf(key, sizeof key, "\"%s\": ", name);
    assert_contains(outcome->output, key);
    return strtoull(strstr(outcome->output, key) + strlen(key), NULL, 10);
}

/* Returns how many were dropped. */
static uint64_t read_events(const char *size, const char *pace, const char *sender, uint64_t sent)
{
    const struct outcome *outcome =
        run_line(GPU "event-reader " GPU "events_%s.bpf.o %s " SENDER "%s", size, pace, sender);

    assert_contains(outcome->output, "\"complete\": 1");
    assert_int_equal(outcome->status, 0);

    uint64_t dropped = sum(outcome, "dropped") + sum(outcome, "left_over");
    assert_int_equal(sum(outcome, "sent"), sent);
    assert_int_equal(sum(outcome, "received") + dropped, sent);
    assert_int_equal(sum(outcome, "counted"), sum(outcome, "received"));
    assert_int_equal(sum(outcome, "refused"), sum(outcome, "dropped"));
    assert_int_equal(sum(outcome, "torn") + sum(outcome, "disordered"), 0);
    return dropped;
}

TEST(each_context_of_each_process_is_drained_at_its_end)
{
    assert_int_equal(read_events("small", "late",
                                 "odd blocks=3 block=50 count=4 launches=2 "
                                 "processes=2 contexts=2",
                                 3 * 50 * 4 * 2 * 2 * 2),
                     0);
}

TEST(a_ring_is_drained_while_the_program_runs)
{
    uint64_t sent = 128 * 8, holds = (4096 + 2 * 1024) / 24;

    assert_in_range(
        read_events("tiny", "prompt", "reserved block=128 count=2 launches=4 pause_ms=60", sent), 0,
        sent - 2 * holds);
}

TEST(a_full_ring_counts_its_drops)
{
    assert_true(read_events("tiny", "prompt", "fixed blocks=4 block=100 count=5", 2000) > 0);
}

TEST(what_is_left_for_a_dead_consumer_is_counted)
{
    assert_int_equal(read_events("small", "dead", "fixed block=100 count=3", 300), 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_context_of_each_process_is_drained_at_its_end),
        cmocka_unit_test(a_ring_is_drained_while_the_program_runs),
        cmocka_unit_test(a_full_ring_counts_its_drops),
        cmocka_unit_test(what_is_left_for_a_dead_consumer_is_counted),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
