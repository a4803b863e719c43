/* Each rule of order, with a program that breaks it and one that keeps it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "race_calls/rules.h"
#include "races/checked.h"

struct rule {
    const char *name;
    enum finding finding;
    const char *unchecked;
};

static const struct outcome *run(const struct rule *rule, const char *way)
{
    return check_races("STANDIN_GPUS=90,90", "", HERE "/stream_orders %s %s", rule->name, way);
}

static void assert_only_unchecked(const struct outcome *outcome, const struct rule *rule)
{
    assert_report_value(outcome, "command.status", "0");
    if (rule->unchecked)
        assert_unchecked(outcome, rule->unchecked);
    else
        assert_report_value(outcome, "complete", "true");
}

static void assert_finding(const struct outcome *outcome, const struct rule *rule)
{
    char path[4096], mark[64];
    const char *file = report_value(outcome, "findings.0.accesses.0.file");

    assert_finding_counts(outcome, rule->finding == RACE, rule->finding == UNGUARANTEED);
    snprintf(path, sizeof path, "%s", file);
    snprintf(mark, sizeof mark, "<%s>", strstr(path, "/stage.c") ? "stage" : rule->name);

    unsigned first = marked_line(path, mark, 0), second = marked_line(path, mark, first);

    (rule->finding == RACE ? assert_race : assert_unguaranteed)(outcome, strrchr(path, '/') + 1,
                                                                first, second);
}

static void check_rule(void **state)
{
    const struct rule *rule = *state;
    const struct outcome *outcome = run(rule, "flawed");

    assert_only_unchecked(outcome, rule);
    assert_finding(outcome, rule);
    outcome = run(rule, "sound");
    assert_only_unchecked(outcome, rule);
    assert_finding_counts(outcome, 0, 0);
}

static unsigned long growth_of(const struct outcome *outcome)
{
    assert_contains(outcome->output, "growth ");
    return strtoul(strstr(outcome->output, "growth ") + strlen("growth "), NULL, 10);
}

/* The stand-in keeps each thread's own stream. Anything more would take at least a heap block. */
TEST(memory_follows_live_handles)
{
    enum { SMALLEST_BLOCK = 32 };
    unsigned long alone = growth_of(run_line(HERE "/handle_churn"));
    const struct outcome *outcome = check_races("", "", HERE "/handle_churn");

    assert_clean(outcome);
    assert_in_range(growth_of(outcome), 0, alone + SMALLEST_BLOCK - 1);
}

int main(int argc, char **argv)
{
#define TEST_OF(name, finding, unchecked) \
    {#name, check_rule, .initial_state = &(struct rule){#name, finding, unchecked}},
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_follows_live_handles),
                                       RULES(TEST_OF)};

    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
