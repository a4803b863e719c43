/* What the agents of a trace saw, for its report. */
#pragma once

#include "report/report.h"
#include "trace/client.h"

/* After report_name_maps: the values, counts of events, losses, clocks, kernels, sites and notes,
 * and whether the result is complete. If no kernel was launched, the caller says why. */
void report_add_trace(struct report *report, const struct trace_client *trace,
                      const struct map_view *views, const struct trace_result *result);

/* Only the kernels, sites and notes. */
void report_add_kernels(struct report *report, const struct shared_memory *shared,
                        const struct trace_result *result);

/* Notes each of the plan's patterns that matches none of the report's kernels. */
void report_note_unmatched(struct report *report, const struct trace_plan *plan);
