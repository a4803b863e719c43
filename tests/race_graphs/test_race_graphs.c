/* Graphs under `warpbee race`, on the stand-in driver. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "races/checked.h"

static const struct outcome *run(const char *program, const char *scenario, const char *mode)
{
    return check_races("", "", "%s/%s %s %s", HERE, program, scenario, mode);
}

/* For a kernel, that is where its node or its launch was made. */
static unsigned line_in_program(const struct outcome *outcome, unsigned side)
{
    bool is_kernel =
        !strcmp(report_value(outcome, "findings.0.accesses.%u.action", side), "kernel");
    const char *line = report_value(outcome, "findings.0.accesses.%u.%sline", side,
                                    is_kernel ? "enqueued_at." : "");

    assert_non_null(line);
    return strtoul(line, NULL, 10);
}

static const struct outcome *assert_racy(const char *program, const char *scenario)
{
    const struct outcome *outcome = run(program, scenario, "racy");
    char path[4096], mark[64];

    snprintf(path, sizeof path, "%s/%s.c", SOURCES, program);
    snprintf(mark, sizeof mark, "/* %s */", scenario);
    unsigned first = marked_line(path, mark, 0);
    unsigned second = strcmp(scenario, "relaunch") ? marked_line(path, mark, first) : first;

    assert_finding_counts(outcome, 1, 0);
    unsigned one = line_in_program(outcome, 0), other = line_in_program(outcome, 1);

    assert_int_equal(min_u64(one, other), first);
    assert_int_equal(max_u64(one, other), second);
    assert_int_equal(outcome->status, 66);
    return outcome;
}

#define PAIRS(X)                                                                              \
    X(orders, kernels)                                                                        \
    X(orders, copy)                                                                           \
    X(orders, rows)                                                                           \
    X(orders, host) X(orders, early_read) X(orders, empty) X(orders, child) X(orders, cloned) \
        X(orders, record) X(orders, await) X(orders, captured) X(orders, stream)              \
            X(orders, relaunch) X(orders, allocation) X(orders, freeing) X(orders, upload)    \
                X(changes, set_kernel) X(changes, set_copy) X(changes, set_memset)            \
                    X(changes, set_event) X(changes, set_child) X(changes, enable)            \
                        X(changes, update) X(changes, update_memsets)

#define PAIR_TEST(program, scenario)                                               \
    TEST(racy_and_ordered_##scenario)                                              \
    {                                                                              \
        assert_report_value(assert_racy(#program, #scenario), "complete", "true"); \
        assert_clean(run(#program, #scenario, "ordered"));                         \
    }
PAIRS(PAIR_TEST)

#define REPLAYS(X) \
    X(forms) X(pageable) X(concurrent) X(objects) X(errors) X(large) X(shared_stream) X(reset)

#define REPLAY_TEST(scenario)                        \
    TEST(replayed_##scenario)                        \
    {                                                \
        assert_clean(run("replays", #scenario, "")); \
    }
REPLAYS(REPLAY_TEST)

TEST(a_finding_names_the_nodes_and_the_launchs_stream)
{
    const struct outcome *outcome = run("orders", "copy", "racy");

    assert_report_value(outcome, "findings.0.accesses.0.graph_node", "1");
    assert_report_value(outcome, "findings.0.accesses.0.kernel.name", "add");
    assert_report_value(outcome, "findings.0.accesses.1.graph_node", "2");
    assert_report_value(outcome, "findings.0.accesses.1.stream.kind", "non_blocking");
    assert_string_equal(report_value(outcome, "findings.0.accesses.0.stream.handle"),
                        report_value(outcome, "findings.0.accesses.1.stream.handle"));
}

/* A node's priority counts only if the instantiation asks for that. */
TEST(kernels_keep_their_attributes)
{
    const struct outcome *outcome = run("replays", "attributes", "");

    assert_clean(outcome);
    assert_int_equal(count_of(outcome->journal, "attribute 2=1\n"), 2);
    assert_int_equal(count_of(outcome->journal, "attribute 4=2\n"), 2);
    assert_int_equal(count_of(outcome->journal, "attribute 8=-3\n"), 1);
    assert_int_equal(count_of(outcome->journal, "attribute "), 5);
}

static void assert_only_unchecked(const struct outcome *outcome, const char *text)
{
    assert_finding_counts(outcome, 0, 0);
    assert_unchecked(outcome, text);
    assert_int_equal(outcome->status, 0);
}

TEST(the_drivers_own_launch_is_compared_with_other_work)
{
    assert_unchecked(assert_racy("orders", "whole"), "allocates or frees memory");
    assert_only_unchecked(run("orders", "whole", "ordered"), "allocates or frees memory");
}

TEST(what_cannot_be_replayed_runs_in_order_and_is_listed)
{
    assert_clean(run("obstacles", "with", "programmatic"));
    assert_only_unchecked(run("obstacles", "with", "launch-order"), "launch-order edges");
    assert_only_unchecked(run("obstacles", "with", "conditional"), "conditional node");
    assert_only_unchecked(run("obstacles", "with", "host"), "allocates or frees memory");
    assert_only_unchecked(run("obstacles", "with", "unknown"), "does not know");
    assert_only_unchecked(run("obstacles", "with", "updatable"), "the GPU can update");
    assert_only_unchecked(run("obstacles", "with", "device"), "the GPU can launch");
}

TEST(a_graph_that_only_the_driver_can_launch_now_still_runs)
{
    assert_only_unchecked(run("obstacles", "shared_limit", ""), "has been lowered");
    assert_only_unchecked(check_races("STANDIN_GPUS=90,90", "", HERE "/obstacles other_gpu"),
                          "another context");
}

TEST(a_refused_node_ends_the_replay)
{
    assert_only_unchecked(run("obstacles", "refused", ""), "failed midway");
}

TEST(a_graph_behind_a_wait_for_a_value_has_no_race_with_its_sender)
{
    const struct outcome *outcome = run("obstacles", "held", "2");

    assert_only_unchecked(outcome, "behind a wait on a value");
    assert_int_equal(count_of(outcome->report, "node by node"), 0);
    assert_only_unchecked(run("obstacles", "held", "200"), "it is long");
}

int main(int argc, char **argv)
{
#define PAIR_ROW(program, scenario) cmocka_unit_test(racy_and_ordered_##scenario),
#define REPLAY_ROW(scenario) cmocka_unit_test(replayed_##scenario),
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finding_names_the_nodes_and_the_launchs_stream),
        cmocka_unit_test(kernels_keep_their_attributes),
        cmocka_unit_test(the_drivers_own_launch_is_compared_with_other_work),
        cmocka_unit_test(what_cannot_be_replayed_runs_in_order_and_is_listed),
        cmocka_unit_test(a_graph_that_only_the_driver_can_launch_now_still_runs),
        cmocka_unit_test(a_refused_node_ends_the_replay),
        cmocka_unit_test(a_graph_behind_a_wait_for_a_value_has_no_race_with_its_sender),
        PAIRS(PAIR_ROW) REPLAYS(REPLAY_ROW)};

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
