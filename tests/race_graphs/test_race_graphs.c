/* Graphs under `warpbee race`, on the stand-in driver. Scenarios share a run where they can, since
 * starting warpbee takes longer than they do. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "races/checked.h"

/* A report has one entry for all races between two launches of a kernel, so those run alone. */
#define ORDERS_TOGETHER \
    "copy rows host early_read empty cloned await captured upload allocation freeing"
#define ORDERS_ALONE "kernels child record stream relaunch"
#define CHANGES_TOGETHER "set_copy set_memset enable update_memsets"
#define CHANGES_ALONE "set_kernel set_event set_child update"
#define REPLAYS "forms pageable concurrent objects errors large shared_stream reset"

/* Runs the program once for each word, between the other arguments. */
static const struct outcome *run_each(const char *settings, const char *program, const char *words,
                                      const char *last)
{
    return check_races(settings, "",
                       "sh -c 'for word in %s; do %s/%s $word %s || { echo $word; exit 1; }; done'",
                       words, HERE, program, last);
}

static const struct outcome *run(const char *program, const char *words, const char *last)
{
    return run_each("", program, words, last);
}

/* For a kernel, that is where its node or its launch was made. */
static unsigned line_in_program(const struct outcome *outcome, unsigned finding, unsigned side)
{
    const char *action = report_value(outcome, "findings.%u.accesses.%u.action", finding, side);
    const char *line = report_value(outcome, "findings.%u.accesses.%u.%sline", finding, side,
                                    strcmp(action, "kernel") != 0 ? "" : "enqueued_at.");

    assert_non_null(line);
    return strtoul(line, NULL, 10);
}

static void assert_found(const struct outcome *outcome, const char *program, const char *scenario)
{
    char path[4096], mark[64];

    snprintf(path, sizeof path, "%s/%s.c", SOURCES, program);
    snprintf(mark, sizeof mark, "/* %s */", scenario);
    unsigned first = marked_line(path, mark, 0);
    unsigned second = strcmp(scenario, "relaunch") != 0 ? marked_line(path, mark, first) : first;

    for (unsigned i = 0; report_value(outcome, "findings.%u.severity", i); i++) {
        unsigned one = line_in_program(outcome, i, 0), other = line_in_program(outcome, i, 1);

        if (min_u64(one, other) == first && max_u64(one, other) == second)
            return;
    }
    fail_msg("%s: no race between the lines %u and %u", scenario, first, second);
}

/* Takes the first word off the list. False if there is none. */
static bool next_word(const char **words, char word[static 32])
{
    int length = 0;
    bool found = sscanf(*words, "%31s%n", word, &length) == 1;

    *words += length;
    return found;
}

/* Each scenario has its race, and there is no other. */
static const struct outcome *assert_racy(const char *program, const char *scenarios)
{
    const struct outcome *outcome = run(program, scenarios, "racy");

    assert_finding_counts(outcome, count_of(scenarios, " ") + 1, 0);
    assert_report_value(outcome, "command.status", "0");
    assert_int_equal(outcome->status, 66);
    for (char scenario[32]; next_word(&scenarios, scenario);)
        assert_found(outcome, program, scenario);
    return outcome;
}

static void assert_all_racy(const char *program, const char *together, const char *alone)
{
    assert_report_value(assert_racy(program, together), "complete", "true");
    for (char scenario[32]; next_word(&alone, scenario);)
        assert_report_value(assert_racy(program, scenario), "complete", "true");
}

TEST(a_missing_edge_is_found_for_each_type_of_node)
{
    assert_all_racy("orders", ORDERS_TOGETHER, ORDERS_ALONE);
}

TEST(a_race_that_a_change_brings_is_found)
{
    assert_all_racy("changes", CHANGES_TOGETHER, CHANGES_ALONE);
}

static void assert_all_clean(const char *settings)
{
    assert_clean(run_each(settings, "orders", ORDERS_TOGETHER " " ORDERS_ALONE, "ordered"));
    assert_clean(run_each(settings, "changes", CHANGES_TOGETHER " " CHANGES_ALONE, "ordered"));
    assert_clean(run_each(settings, "replays", REPLAYS, ""));
}

TEST(ordered_graphs_are_clean_and_right_when_work_runs_late)
{
    assert_all_clean("");
}

TEST(ordered_graphs_are_clean_and_right_when_work_runs_at_once)
{
    assert_all_clean("STANDIN_EAGER=1");
}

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
    assert_clean(run("obstacles with", "programmatic", ""));
    const struct outcome *outcome =
        run("obstacles with", "launch-order conditional host unknown updatable device", "");

    assert_only_unchecked(outcome, "launch-order edges");
    assert_unchecked(outcome, "conditional node");
    assert_unchecked(outcome, "allocates or frees memory");
    assert_unchecked(outcome, "does not know");
    assert_unchecked(outcome, "the GPU can update");
    assert_unchecked(outcome, "the GPU can launch");
    outcome = run_each("STANDIN_GPUS=90,90", "obstacles", "shared_limit other_gpu refused", "");
    assert_only_unchecked(outcome, "has been lowered");
    assert_unchecked(outcome, "another context");
    assert_unchecked(outcome, "failed midway");
}

TEST(a_graph_behind_a_wait_for_a_value_has_no_race_with_its_sender)
{
    const struct outcome *outcome = run("obstacles", "held", "2");

    assert_only_unchecked(outcome, "behind a wait on a value");
    assert_int_equal(count_of(outcome->report, "node by node"), 0);
    assert_only_unchecked(run("obstacles", "held", "200"), "it is long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_edge_is_found_for_each_type_of_node),
        cmocka_unit_test(a_race_that_a_change_brings_is_found),
        cmocka_unit_test(ordered_graphs_are_clean_and_right_when_work_runs_late),
        cmocka_unit_test(ordered_graphs_are_clean_and_right_when_work_runs_at_once),
        cmocka_unit_test(a_finding_names_the_nodes_and_the_launchs_stream),
        cmocka_unit_test(kernels_keep_their_attributes),
        cmocka_unit_test(the_drivers_own_launch_is_compared_with_other_work),
        cmocka_unit_test(what_cannot_be_replayed_runs_in_order_and_is_listed),
        cmocka_unit_test(a_graph_behind_a_wait_for_a_value_has_no_race_with_its_sender),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
