#include "report/coverage.h"

#include <inttypes.h>
#include <string.h>

#include "report/escape.h"

enum { SHOWN_KINDS = 4 };

void coverage_print_counts(FILE *out, const struct site_coverage *coverage)
{
    uint64_t uncovered = site_coverage_count_uncovered(coverage);

    fprintf(out, "%" PRIu64 " site%s", coverage->probed, coverage->probed == 1 ? "" : "s");
    if (coverage->spilling)
        fprintf(out, " (%" PRIu64 " with spills)", coverage->spilling);
    if (coverage->filtered)
        fprintf(out, ", %" PRIu64 " filtered out", coverage->filtered);
    if (uncovered)
        fprintf(out, ", %" PRIu64 " not covered", uncovered);
}

void uncovered_print(FILE *out, const struct uncovered_sites *sites)
{
    fprintf(out, "%u ", sites->count);
    escape_text(out, sites->opcode);
    fputs(": ", out);
    escape_text(out, sites->reason);
}

void coverage_print_json(FILE *out, const struct site_coverage *coverage)
{
    fprintf(out,
            "{\"probed\": %" PRIu64 ", \"filtered\": %" PRIu64 ", \"spilling\": %" PRIu64
            ", \"without_kernel\": %" PRIu64 ", \"uncovered\": [",
            coverage->probed, coverage->filtered, coverage->spilling, coverage->without_kernel);
    for (size_t i = 0; i < coverage->uncovered_count; i++) {
        const struct uncovered_sites *sites = &coverage->uncovered[i];

        fputs(i ? ", {\"opcode\": " : "{\"opcode\": ", out);
        escape_json(out, sites->opcode);
        fprintf(out, ", \"count\": %u, \"reason\": ", sites->count);
        escape_json(out, sites->reason);
        fputc('}', out);
    }
    fputs("]}", out);
}

static int compare_kinds(const void *a, const void *b)
{
    const struct uncovered_sites *left = a, *right = b;
    int order = (left->count < right->count) - (left->count > right->count);

    if (!order)
        order = strcmp(left->opcode, right->opcode);
    return order ? order : strcmp(left->reason, right->reason);
}

/* The most frequent first. */
static void print_uncovered(FILE *out, struct site_coverage *total)
{
    qsort(total->uncovered, total->uncovered_count, sizeof *total->uncovered, compare_kinds);
    fputs("warpbee: not covered: ", out);
    for (size_t i = 0; i < total->uncovered_count && i < SHOWN_KINDS; i++) {
        fputs(i ? "; " : "", out);
        uncovered_print(out, &total->uncovered[i]);
    }
    if (total->uncovered_count > SHOWN_KINDS)
        fprintf(out, "; and %zu more kinds", total->uncovered_count - SHOWN_KINDS);
    fputc('\n', out);
}

static void add_coverage(struct site_coverage *total, const struct site_coverage *part)
{
    total->probed += part->probed;
    total->filtered += part->filtered;
    total->spilling += part->spilling;
    total->without_kernel += part->without_kernel;
    for (size_t i = 0; i < part->uncovered_count; i++)
        site_coverage_add_uncovered(total, part->uncovered[i]);
}

void report_print_coverage(FILE *out, const struct report *report)
{
    size_t room = 0;

    vec_for_each (kernel, &report->kernels)
        room += kernel->coverage ? kernel->coverage->uncovered_count + 1 : 0;
    if (!room)
        return;
    struct site_coverage total = {.uncovered = calloc(room, sizeof *total.uncovered)};

    if (!total.uncovered) {
        fputs("warpbee: out of memory, so the sites are not counted\n", out);
        return;
    }
    vec_for_each (kernel, &report->kernels)
        if (kernel->coverage)
            add_coverage(&total, kernel->coverage);
    fputs("warpbee: probed ", out);
    coverage_print_counts(out, &total);
    if (total.without_kernel)
        fprintf(out,
                "; at %" PRIu64
                " in functions that kernels share, the kernel's id and arguments are 0",
                total.without_kernel);
    fputc('\n', out);
    if (total.uncovered_count)
        print_uncovered(out, &total);
    free(total.uncovered);
}

void report_note_unplaced(struct report *report, const struct trace_plan *plan)
{
    uint64_t asking = 0, placed = 0;

    vec_for_each (kernel, &report->kernels) {
        asking |= kernel->coverage ? kernel->matched : 0;
        placed |= kernel->coverage ? kernel->coverage->placed : 0;
    }
    for (size_t i = 0; i < plan->probe_count; i++) {
        const struct splice_probe *probe = &plan->probes[i];

        if (probe_runs_at_sites(probe->kind) && (asking & ~placed) >> i & 1)
            report_add_note(report, "%s: the probe %s matched kernels, but no site in them%s",
                            probe->file, probe->name,
                            probe->variants.count ? "" : ": it does nothing at any kind of site");
    }
}
