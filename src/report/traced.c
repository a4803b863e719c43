#include "report/traced.h"

#include "trace/events.h"

static void count_events(struct report *report, const struct trace_client *trace)
{
    vec_for_each (ring, &report->rings) {
        struct event_counts counts =
            event_queue_counts(trace->queues, trace->plan.maps, ring->map_index);

        ring->received = counts.received;
        ring->dropped = counts.dropped;
        if (counts.damaged) {
            report_add_note(report, "incomplete: something wrote over queued events of '%s'",
                            ring->name);
            report->complete = false;
        }
    }
}

static void add_clocks(struct report *report, const struct clock_quality *clocks)
{
    for (uint32_t gpu = 0; gpu < CLOCK_MAX_GPUS; gpu++) {
        const struct clock_quality *clock = &clocks[gpu];

        if (clock->calibrations &&
            !vec_push(&report->clocks,
                      (struct report_clock){gpu, clock->calibrations, clock->error_ns,
                                            clock->resolution_ns, clock->drift_ppb}))
            report->out_of_memory = true;
    }
}

void report_add_trace(struct report *report, const struct trace_client *trace,
                      const struct map_view *views, const struct trace_result *result)
{
    report->complete = result->complete;
    report->is_host_only = !trace->plan.probe_count;
    count_events(report, trace);
    report_add_tables(report, views, result->tables);
    add_clocks(report, result->clocks);
    for (size_t i = 0; i < result->kernel_count; i++) {
        const struct traced_kernel *kernel = &result->kernels[i];

        report_add_kernel(report, (struct report_kernel){.name = kernel->name,
                                                         .id = kernel->id,
                                                         .matched = kernel->matched,
                                                         .probed = kernel->probed,
                                                         .through_ptx = kernel->through_ptx,
                                                         .reason = kernel->reason});
    }
    for (size_t i = 0; i < result->note_count; i++)
        report_add_note(report, "%s", result->notes[i]);
    if (result->kernel_count)
        report_note_unmatched(report, &trace->plan);
}
