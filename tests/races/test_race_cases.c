/* Every program in cases/, racy and fixed, on the stand-ins, with the GPU as late and as early as
 * can be. An argument is a pattern for the cases to run. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "races/checked.h"

static const struct outcome *run_case(const char *settings, const char *source,
                                      const char *argument)
{
    const char *name = basename(source);

    return check_races(settings, "", "'" BUILD_DIR "/gpu/race-%.*s' %s", (int)strcspn(name, "."),
                       name, argument);
}

static void has_its_race_and_only_that(void **source)
{
    static const char *const timings[] = {"", "STANDIN_EAGER=1"};

    for (size_t i = 0; i < ARRAY_COUNT(timings); i++) {
        const struct outcome *outcome = run_case(timings[i], *source, "");

        assert_marked_race(outcome, *source, "// RACE");
        assert_report_value(outcome, "command.status", "0");
        assert_clean(run_case(timings[i], *source, "fixed"));
    }
}

int main(int argc, char **argv)
{
    char pattern[4096];
    glob_t sources;

    snprintf(pattern, sizeof pattern, SOURCE_DIR "/tests/races/cases/%s.cu",
             argc > 1 ? argv[1] : "*");
    if (glob(pattern, 0, NULL, &sources)) {
        fprintf(stderr, "nothing matches %s\n", pattern);
        return 1;
    }
    struct CMUnitTest *tests = calloc(sources.gl_pathc, sizeof *tests);

    for (size_t i = 0; tests && i < sources.gl_pathc; i++)
        tests[i] = (struct CMUnitTest){basename(sources.gl_pathv[i]), has_its_race_and_only_that,
                                       .initial_state = sources.gl_pathv[i]};
    int failed =
        !tests || _cmocka_run_group_tests("cases", tests, sources.gl_pathc, NULL, outcome_free);

    free(tests);
    globfree(&sources);
    return failed;
}
