#include "report/race/race_report.h"

#include <stdarg.h>
#include <sys/wait.h>

#include "report/traced.h"

__attribute__((format(printf, 3, 4))) static void
add_unchecked(struct race_report *report, uint64_t count, const char *format, ...)
{
    char text[2 * RACE_UNCHECKED_BYTES];
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    vec_for_each (known, &report->unchecked) {
        if (!strcmp(known->what, text)) {
            known->count += count;
            return;
        }
    }
    const char *what = arena_strdup(&report->base.arena, text);

    if (!what || !vec_push(&report->unchecked, (struct unchecked){what, count}))
        report->base.out_of_memory = true;
}

/* False if a record is damaged. */
static bool read_unchecked(struct race_report *report, const struct shared_memory *shared)
{
    char *line = malloc(SHARED_RECORD_BYTES);
    int size = -ENOENT;

    report->base.out_of_memory |= !line;
    for (uint32_t i = 0; line; i++) {
        size = shared_list_read(shared, SHARED_RACE_UNCHECKED, i, line);
        if (size <= 0 || line[size - 1])
            break;
        add_unchecked(report, shared->race.unchecked_counts[i], "%s", line);
    }
    free(line);
    return size == -ENOENT;
}

static void add_kernel_gaps(struct race_report *report)
{
    size_t unprobed = 0;

    vec_for_each (kernel, &report->base.kernels) {
        const struct site_coverage *coverage = kernel->coverage;

        report->probed_kernels += kernel->probed;
        if (!kernel->probed && unprobed++ < RACE_MAX_UNCHECKED)
            add_unchecked(report, 0, "the kernel %.*s%s: %s", REPORT_NAME_BYTES, kernel->demangled,
                          strlen(kernel->demangled) > REPORT_NAME_BYTES ? "..." : "",
                          kernel->reason ? kernel->reason : "it was not probed");
        for (size_t i = 0; coverage && i < coverage->uncovered_count; i++)
            add_unchecked(report, coverage->uncovered[i].count, "%s instructions in kernels: %s",
                          coverage->uncovered[i].opcode, coverage->uncovered[i].reason);
    }
    if (unprobed > RACE_MAX_UNCHECKED)
        add_unchecked(report, unprobed - RACE_MAX_UNCHECKED,
                      "further kernels that were not probed");
}

static void add_full_lists(struct race_report *report, const _Atomic uint32_t *overflowed)
{
    if (overflowed[SHARED_RACE_FINDINGS])
        add_unchecked(report, 0, "findings that came after the list of them was full");
    if (overflowed[SHARED_RACE_UNCHECKED])
        add_unchecked(report, 0, "more, for which this list had no room");
    if (overflowed[SHARED_PROBED] || overflowed[SHARED_UNPROBED] || overflowed[SHARED_FUNCTIONS] ||
        overflowed[SHARED_COVERAGE])
        add_unchecked(report, 0, "kernels that came after the list of them was full");
    if (overflowed[SHARED_RACE_STACKS] || overflowed[SHARED_RACE_FILES])
        report_add_note(&report->base, "there was no room for every stack");
}

static void add_process_gaps(struct race_report *report, const struct shared_race *race,
                             const struct trace_result *result)
{
    uint32_t unsettled = race->unsettled;

    if (!report->processes && !result->used_cuda)
        add_unchecked(report, 0, "anything: no use of CUDA was seen");
    else if (report->processes < max_u64(result->processes, 1))
        add_unchecked(report, max_u64(result->processes, 1) - report->processes,
                      "processes that used CUDA, but in which the checker did not start");
    if (WIFSIGNALED(report->wait_status))
        add_unchecked(report, 0, "the end of the command: signal %d (%s) ended it",
                      WTERMSIG(report->wait_status), strsignal(WTERMSIG(report->wait_status)));
    if (unsettled)
        add_unchecked(report, unsettled, "the last work of processes that died or still run");
    else if (!result->complete)
        add_unchecked(report, 0, "some of the GPU's work: the trace is incomplete");
}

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
        for (const struct found_access *access = finding->accesses; access < finding->accesses + 2;
             access++) {
            *(access->in_kernel ? &kernel_lacks_lines : &host_lacks_lines) |=
                lacks_lines(&access->place);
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
                       const struct trace_result *result, const struct race_options *options,
                       struct error *error)
{
    struct report *base = &report->base;

    report->processes = shared->race.processes;
    for (int tally = 0; tally < TALLIES; tally++)
        report->tallies[tally] = shared->race.tallies[tally];
    report_add_kernels(base, shared, result);
    add_process_gaps(report, &shared->race, result);
    if (options->watch == WATCH_NONE)
        add_unchecked(report, 0, "the host's own accesses, because of --watch none");
    bool is_sound = findings_read(base, shared, &report->findings);

    if (!read_unchecked(report, shared) || !is_sound || base->sites.damaged)
        add_unchecked(report, 0, "what was lost when the command wrote over warpbee's memory");
    add_kernel_gaps(report);
    add_full_lists(report, shared->overflowed);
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
