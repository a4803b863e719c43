#include "report/race/race_report.h"

#include "report/race/unchecked.h"
#include "report/traced.h"

static bool lacks_lines(const struct code_place *place)
{
    return place->count && !code_place_headline(place)->file;
}

static void count_findings(struct race_report *report)
{
    bool host_lacks_lines = false, kernel_lacks_lines = false;

    vec_for_each (finding, &report->findings.all) {
        if (finding->is_suppressed) {
            report->suppressed++;
            continue;
        }
        ++*(finding->is_race ? &report->races : &report->unguaranteed);
        for (int index = 0; index < 2; index++) {
            const struct found_access *access = &finding->accesses[index];

            if (access_is_anonymous(finding, index))
                continue;
            *(access->in_kernel ? &kernel_lacks_lines : &host_lacks_lines) |=
                lacks_lines(&access->place) && !access_goes_by_launch(access);
            host_lacks_lines |= lacks_lines(&access->enqueued);
        }
    }
    if (host_lacks_lines || kernel_lacks_lines)
        report_add_note(&report->base, "for files and lines, build %s%s%s",
                        host_lacks_lines ? "the host's code with -g" : "",
                        host_lacks_lines && kernel_lacks_lines ? " and " : "",
                        kernel_lacks_lines ? "kernels with -lineinfo" : "");
}

int race_report_gather(struct race_report *report, const struct shared_memory *shared,
                       const struct trace_result *result, struct error *error)
{
    struct report *base = &report->base;

    report->processes = shared->race.processes;
    for (int tally = 0; tally < RACE_TALLIES; tally++)
        report->tallies[tally] = shared->race.tallies[tally];
    report_add_kernels(base, shared, result);
    vec_for_each (kernel, &base->kernels)
        report->probed_kernels += kernel->probed;
    bool is_damaged = !findings_read(base, shared, &report->findings);

    unchecked_gather(report, shared, result, is_damaged);
    base->out_of_memory |= !suppressions_apply(&report->suppressions, &report->findings);
    findings_merge(base, &report->findings);
    count_findings(report);
    return base->out_of_memory ? error_no_memory(error) : 0;
}

void race_report_free(struct race_report *report)
{
    vec_free(&report->findings.all);
    vec_free(&report->unchecked);
    suppressions_free(&report->suppressions);
    report_free(&report->base);
}
