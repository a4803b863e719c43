#include "report/traced.h"

#include <inttypes.h>

#include "report/coverage.h"
#include "report/ranks.h"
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

static void note_site_limits(struct report *report, const struct shared_memory *shared)
{
    const struct site_table *table = &report->sites;

    if (table->damaged)
        report_add_note(report, "the command wrote over warpbee's shared memory");
    if (shared->overflowed[SHARED_FUNCTIONS])
        report_add_note(report,
                        "the list of functions with sites is full (%d functions): in the rest, "
                        "probes see site ids from %u on, which name nothing",
                        SHARED_LIST_ITEMS, SITE_UNLISTED_ID);
    if (shared->overflowed[SHARED_SITES] && table->described_count < table->site_count)
        report_add_note(report,
                        "the table of sites is full (%d MiB): %" PRIu64
                        " sites are known only by their function",
                        SHARED_RUNS_HEAP_BYTES >> 20, table->site_count - table->described_count);
    if (shared->overflowed[SHARED_COVERAGE])
        report_add_note(report, "there was no room to count the sites of every kernel");
}

/* A lookup past an array's end finds nothing, and no loss is counted. */
static void note_short_site_arrays(struct report *report)
{
    uint32_t last_id = report->sites.site_count;

    vec_for_each (item, &report->maps) {
        const struct map *map = item->table->map;

        if (item->key && item->key->is_site_id && map_kind_of(map->type) != KIND_HASH &&
            map->max_entries <= last_id)
            report_add_note(report,
                            "the array %s has no room for site ids from %u on; it needs %" PRIu64
                            " entries",
                            item->name, map->max_entries, last_id + UINT64_C(1));
    }
}

/* The kernels with ids come first, in their order. */
static void add_sites(struct report *report, const struct shared_memory *shared)
{
    report->out_of_memory |= site_table_read(&report->sites, shared) != 0;
    report->complete &= !report->sites.damaged;
    vec_for_each (known, &report->sites.kernels) {
        uint32_t index = known->kernel_id - 1;

        if (index < report->kernels.count && report->kernels.items[index].id == known->kernel_id)
            report->kernels.items[index].coverage = &known->coverage;
    }
    note_site_limits(report, shared);
    note_short_site_arrays(report);
}

static void add_launches(struct report *report, const struct shared_window *window)
{
    uint64_t late = (report->launches = window_count(window)).late;

    report->has_window |= window->changes != 0;
    if (late)
        report_add_note(report,
                        "%" PRIu64
                        " launch%s ran as before a pause or resume, since other launches "
                        "of the same module were under way; --sample 1 makes that exact",
                        late, late == 1 ? "" : "es");
}

static void note_window(struct report *report, const struct trace_client *trace)
{
    report->has_window |= window_has_rules(&trace->plan.window);
    if (trace->plan.window.follows_profiler && !trace->shared->window.profiler_started &&
        report->launches.total)
        report_add_note(report, "the command has not called cudaProfilerStart, which "
                                "--cuda-profiler waits for");
}

void report_add_kernels(struct report *report, const struct shared_memory *shared,
                        const struct trace_result *result)
{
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
    for (size_t i = 0; i < result->range_count; i++)
        report->out_of_memory |= !vec_push(&report->ranges, result->ranges[i]);
    add_launches(report, &shared->window);
    add_sites(report, shared);
}

void report_add_trace(struct report *report, const struct trace_client *trace,
                      const struct map_view *views, const struct trace_result *result)
{
    report->complete = result->complete;
    report->is_host_only = !trace->plan.probe_count;
    count_events(report, trace);
    report_add_tables(report, views, result->tables);
    add_clocks(report, result->clocks);
    report_add_kernels(report, trace->shared, result);
    report_add_ranks(report, trace);
    note_window(report, trace);
    report_judge_blindness(report);
    if (result->kernel_count)
        report_note_unmatched(report, &trace->plan);
    report_note_unplaced(report, &trace->plan);
}
