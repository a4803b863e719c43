/* What the probes at sites reached, and what they did not. */
#pragma once

#include "report/report.h"

/* Such as "12 sites, 3 filtered out, 1 not covered". */
void coverage_print_counts(FILE *out, const struct site_coverage *coverage);
/* Such as "2 LDGMC: why". */
void uncovered_print(FILE *out, const struct uncovered_sites *sites);
void coverage_print_json(FILE *out, const struct site_coverage *coverage);

/* The summary's lines, over all kernels; none if no probe at sites asked for one. */
void report_print_coverage(FILE *out, const struct report *report);

/* Notes each probe at sites that asks for probed kernels, but runs nowhere in them. */
void report_note_unplaced(struct report *report, const struct trace_plan *plan);
