/* Patterns that matched no kernel, with the names that come nearest. */
#include <string.h>

#include "report/traced.h"
#include "splice/names.h"

enum { NEAREST_SHOWN = 3 };

struct matcher {
    struct report *report;
    size_t count;
    const char **mangled;
    struct kernel_name *names;
    bool found_unmatched;
};

static const char *list_nearest(const struct matcher *matcher, const char *glob)
{
    size_t nearest[NEAREST_SHOWN];
    size_t count = names_nearest(glob, matcher->mangled, matcher->count, nearest, NEAREST_SHOWN);
    const char *list = "";

    for (size_t i = 0; list && i < count; i++) {
        const char *mangled = matcher->mangled[nearest[i]];
        char *name = name_shorten(mangled);

        list = arena_printf(&matcher->report->arena, "%s%s%s", list,
                            i ? ", " : "; nearest: ", name ? name : mangled);
        free(name);
    }
    return list ? list : "";
}

static void check_glob(struct matcher *matcher, const char *what, const char *glob)
{
    for (size_t i = 0; i < matcher->count; i++)
        if (kernel_name_matches(&matcher->names[i], glob))
            return;
    report_add_note(matcher->report, "%s '%s' matched no kernel%s", what, glob,
                    list_nearest(matcher, glob));
    matcher->found_unmatched = true;
}

static void check_globs(struct matcher *matcher, const char *what, const char *globs)
{
    char *lines = arena_strdup(&matcher->report->arena, globs);

    matcher->report->out_of_memory |= !lines;
    while (lines)
        check_glob(matcher, what, strsep(&lines, "\n"));
}

void report_note_unmatched(struct report *report, const struct trace_plan *plan)
{
    const char *only = plan->only;
    size_t count = report->kernels.count;
    struct matcher matcher = {
        .report = report,
        .count = count,
        .mangled = arena_alloc(&report->arena, count + 1, sizeof *matcher.mangled),
        .names = arena_alloc(&report->arena, count + 1, sizeof *matcher.names),
    };
    bool any_matched = false;

    if (!matcher.mangled || !matcher.names) {
        report->out_of_memory = true;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        matcher.names[i].mangled = matcher.mangled[i] = report->kernels.items[i].name;
        any_matched |= report->kernels.items[i].matched || report->kernels.items[i].reason;
    }
    for (size_t i = 0; i < plan->probe_count; i++)
        if (!plan->probes[i].is_implicit)
            check_globs(&matcher, "the pattern", plan->probes[i].patterns);
    for (size_t i = 0; i < plan->host_probe_count; i++)
        if (*plan->host_probes[i].patterns)
            check_globs(&matcher, "the pattern", plan->host_probes[i].patterns);
    if (only)
        check_globs(&matcher, "-k", only);
    if (only && plan->probe_count && !any_matched && !matcher.found_unmatched)
        report_add_note(report, "no kernel matches both -k and a probe's pattern");
    for (size_t i = 0; i < count; i++)
        kernel_name_free(&matcher.names[i]);
}
