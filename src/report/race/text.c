#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "report/escape.h"
#include "report/race/race_report.h"

/* JSON lists all. */
enum { SHOWN_FINDINGS = 100, SHOWN_UNCHECKED = 50 };

static void print_count(FILE *out, uint64_t count, const char *one, const char *many)
{
    fprintf(out, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

static void print_findings(FILE *out, const struct race_report *report)
{
    char room[PATH_MAX];
    const char *folder = getcwd(room, sizeof room);
    size_t count = report->races + report->unguaranteed;

    for (size_t i = 0; i < count && i < SHOWN_FINDINGS; i++)
        finding_print_text(out, &report->findings.all.items[i], i + 1, folder);
    if (count > SHOWN_FINDINGS)
        fprintf(out, "warpbee: %zu more, which --json lists\n", count - SHOWN_FINDINGS);
}

static void print_remarks(FILE *out, const struct race_report *report)
{
    vec_for_each (note, &report->base.notes) {
        fputs("warpbee: ", out);
        escape_text(out, *note);
        fputc('\n', out);
    }
    vec_for_each (entry, &report->suppressions.entries) {
        if (entry->matches)
            continue;
        fputs("warpbee: unused suppression: ", out);
        escape_text(out, entry->path);
        fprintf(out, ":%u: [", entry->line);
        escape_text(out, entry->name);
        fputs("]\n", out);
    }
}

static void print_checked(FILE *out, const struct race_report *report)
{
    fputs("warpbee: checked ", out);
    print_count(out, report->tallies[TALLY_LAUNCHES], "launch of ", "launches of ");
    print_count(out, report->probed_kernels, "kernel, ", "kernels, ");
    print_count(out, report->tallies[TALLY_TRANSFERS], "copy or memset", "copies and memsets");
    fputs(", and ", out);
    print_count(out, report->tallies[TALLY_HOST_ACCESSES], "host access in ", "host accesses in ");
    print_count(out, report->processes, "process\n", "processes\n");
    /* Nothing tells whether a program has such accesses, so they cannot be counted as unchecked. */
    if (!report->races)
        fputs("warpbee: never compared: accesses within one launch, kernels' reads of __constant__ "
              "variables, the host's use of pageable memory, and its scalar accesses beside a "
              "kernel's volatile or system-scope ones\n",
              out);
}

static void print_unchecked(FILE *out, const struct race_report *report)
{
    size_t count = report->unchecked.count;

    for (size_t i = 0; i < count && i < SHOWN_UNCHECKED; i++) {
        const struct unchecked *line = &report->unchecked.items[i];

        fputs("warpbee: not checked: ", out);
        escape_text(out, line->what);
        if (line->count)
            fprintf(out, " (%" PRIu64 ")", line->count);
        fputc('\n', out);
    }
    if (count > SHOWN_UNCHECKED)
        fprintf(out, "warpbee: not checked: %zu more, which --json lists\n",
                count - SHOWN_UNCHECKED);
}

/* Scripts look for "no races", so only a check that was whole and found nothing may say it. */
static void print_verdict(FILE *out, const struct race_report *report)
{
    fputs("warpbee: ", out);
    if (report->races || report->unguaranteed)
        print_count(out, report->races, "race", "races");
    else
        fputs(report->unchecked.count ? "nothing found" : "no races", out);
    if (report->unguaranteed) {
        fputs(", and ", out);
        print_count(out, report->unguaranteed, "pair that relies", "pairs that rely");
        fputs(" on unguaranteed behaviour", out);
    }
    if (report->suppressed)
        fprintf(out, ", apart from %zu suppressed", report->suppressed);
    fputs(report->unchecked.count ? "; the check is incomplete\n" : "\n", out);
}

void race_report_print_text(FILE *out, const struct race_report *report)
{
    print_findings(out, report);
    print_remarks(out, report);
    if (report->processes)
        print_checked(out, report);
    print_unchecked(out, report);
    print_verdict(out, report);
}
