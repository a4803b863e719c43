/* Each rule of order, with a program that breaks it and one that keeps it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "race_calls/rules.h"
#include "races/checked.h"

#define ROW(name, finding, unchecked) {#name, finding, unchecked},
static const struct rule {
    const char *name;
    enum finding finding;
    const char *unchecked;
} rules[] = {RULES(ROW)};

/* Each scenario is a process of its own. Starting warpbee takes longer than all of them. */
static const struct outcome *run(const char *settings, const char *names, const char *way)
{
    char all_settings[128];

    snprintf(all_settings, sizeof all_settings, "STANDIN_GPUS=90,90 %s", settings);
    const struct outcome *outcome = check_races(
        all_settings, "", "sh -c 'for n in %s; do " HERE "/stream_orders $n %s || exit; done'",
        names, way);

    assert_report_value(outcome, "command.status", "0");
    return outcome;
}

static const char *list_names(bool only_complete)
{
    static char names[2048];
    size_t length = 0;

    for (size_t i = 0; i < ARRAY_COUNT(rules); i++) {
        if (!only_complete || !rules[i].unchecked)
            length += snprintf(names + length, sizeof names - length, "%s ", rules[i].name);
        assert_true(length < sizeof names);
    }
    return names;
}

static void assert_line_conflicts(const struct outcome *outcome, unsigned finding, unsigned access)
{
    FILE *source =
        fopen(report_value(outcome, "findings.%u.accesses.%u.file", finding, access), "re");
    const char *number = report_value(outcome, "findings.%u.accesses.%u.line", finding, access);
    char line[256] = "";

    assert_non_null(source);
    for (unsigned long left = strtoul(number, NULL, 10); left; left--)
        assert_non_null(fgets(line, sizeof line, source));
    fclose(source);
    if (!strstr(line, " produce(") && !strstr(line, " consume("))
        assert_contains(line, "RACE");
}

static void assert_one_finding(const struct outcome *outcome, const struct rule *rule)
{
    unsigned found = 0;
    const char *process;
    char text[128];

    snprintf(text, sizeof text, "<%s> is process ", rule->name);
    for (unsigned i = 0; (process = report_value(outcome, "findings.%u.accesses.0.process", i));
         i++) {
        if (strtoul(process, NULL, 10) != number_after(outcome, text))
            continue;
        found++;
        assert_string_equal(report_value(outcome, "findings.%u.severity", i),
                            rule->finding == RACE ? "race" : "unguaranteed");
        assert_line_conflicts(outcome, i, 0);
        assert_line_conflicts(outcome, i, 1);
    }
    if (found != 1)
        fail_msg("%s has %u findings", rule->name, found);
}

static void assert_all_found(const char *settings)
{
    const struct outcome *outcome = run(settings, list_names(false), "flawed");

    for (size_t i = 0; i < ARRAY_COUNT(rules); i++)
        assert_one_finding(outcome, &rules[i]);
}

TEST(each_flawed_program_has_its_finding)
{
    assert_all_found("");
}

TEST(verdicts_do_not_depend_on_when_work_runs)
{
    assert_all_found("STANDIN_EAGER=1");
    assert_clean(run("STANDIN_EAGER=1", list_names(true), "sound"));
}

TEST(sound_programs_are_clean)
{
    assert_clean(run("", list_names(true), "sound"));
}

TEST(what_cannot_be_followed_is_listed_and_invents_no_race)
{
    for (size_t i = 0; i < ARRAY_COUNT(rules); i++) {
        if (!rules[i].unchecked)
            continue;
        const struct outcome *outcome = run("", rules[i].name, "sound");

        assert_finding_counts(outcome, 0, 0);
        assert_unchecked(outcome, rules[i].unchecked);
    }
}

/* The stand-in keeps each thread's own stream. Anything more would take at least a heap block. */
TEST(memory_follows_live_handles)
{
    enum { SMALLEST_BLOCK = 32 };
    unsigned long alone = number_after(run_line(HERE "/handle_churn"), "growth ");
    const struct outcome *outcome = check_races("", "", HERE "/handle_churn");

    assert_clean(outcome);
    assert_in_range(number_after(outcome, "growth "), 0, alone + SMALLEST_BLOCK - 1);
}

/* Another thread's call can take the delay that was meant for the checker's. */
TEST(the_driver_is_left_alone_once_it_shuts_down)
{
    enum { TRIES = 10 };

    for (int i = 0; i < TRIES; i++) {
        const struct outcome *outcome = check_races("", "", HERE "/quick_exit");

        assert_report_value(outcome, "command.status", "0");
        if (number_after(outcome, "held "))
            return;
    }
    fail_msg("the checker's thread was never held up");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_flawed_program_has_its_finding),
        cmocka_unit_test(sound_programs_are_clean),
        cmocka_unit_test(what_cannot_be_followed_is_listed_and_invents_no_race),
        cmocka_unit_test(memory_follows_live_handles),
        cmocka_unit_test(the_driver_is_left_alone_once_it_shuts_down),
        cmocka_unit_test(verdicts_do_not_depend_on_when_work_runs),
    };

    return cmocka_run_group_tests(tests, NULL, outcome_free);
}
