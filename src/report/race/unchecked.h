/* Everything that keeps a report from saying "no races". */
#pragma once

#include "report/race/race_report.h"

/* The report must have its kernels and its count of processes. is_damaged says that other records
 * were. */
void unchecked_gather(struct race_report *report, const struct shared_memory *shared,
                      const struct trace_result *result, bool is_damaged);
