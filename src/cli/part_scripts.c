/* BEGIN, END and intervals under warpbee run, and the notes about a script's maps. */
#include "base/util.h"
#include "cli/run_part.h"
#include "cli/scripts.h"
#include "driver/clock.h"

static struct script_runner runner;
static struct error last_failure;

/* The command is never ended for it. */
static void pause_after_exit(const struct run *run)
{
    if (!runner.has_exited)
        return;
    window_set_paused(&trace_client_of(run->trace)->shared->window, true);
    say("exit(): the trace is paused, and the report follows when the command ends");
}

static int start_scripts(struct run *run, struct error *error)
{
    const struct probe_set *probes = runner.probes = &run->probes.set;

    runner.style = run->report.style;
    runner.maps.set = &probes->maps;
    runner.names.shared = trace_client_of(run->trace)->shared;
    if (!scripts_have_moment(probes, SCRIPT_BEGIN) && !scripts_have_moment(probes, SCRIPT_INTERVAL))
        return 0;
    int status = trace_access_open(trace_locator(run->trace), &runner.maps.access, error);

    if (!status)
        status = scripts_run(&runner, SCRIPT_BEGIN, 0, error);
    pause_after_exit(run);
    return status;
}

static uint64_t find_next_interval(uint64_t elapsed_ns)
{
    uint64_t next = RUN_NEVER;

    vec_for_each (script, &runner.probes->scripts)
        next = min_u64(next, script_next_interval(*script, elapsed_ns));
    return next;
}

static uint64_t run_intervals(struct run *run, uint64_t elapsed_ns)
{
    struct error error;

    if (runner.has_exited)
        return RUN_NEVER;
    if (find_next_interval(runner.elapsed_ns) <= elapsed_ns &&
        scripts_run(&runner, SCRIPT_INTERVAL, elapsed_ns, &error) &&
        strcmp(error.text, last_failure.text) != 0) {
        say("%s", error.text);
        last_failure = error;
    }
    pause_after_exit(run);
    return find_next_interval(elapsed_ns);
}

/* The entries that an array by kernel or by site needs. */
static size_t count_ids(const struct report *report, const struct script_map *map)
{
    const struct script_key *key = &map->keys[map->keys[0].follows_site];
    size_t kernels = 0;

    if (key->value.type == TYPE_SITE || key->value.type == TYPE_LINE)
        return report->sites.site_count + 1;
    vec_for_each (kernel, &report->kernels)
        kernels = max_u64(kernels, kernel->id);
    return key->value.type == TYPE_KERNEL ? kernels + 1 : 0;
}

static void note_limits(struct report *report, const struct script_map *map, const struct map *own)
{
    if (own->type == MAP_GPU_ARRAY && count_ids(report, map) > own->max_entries)
        report_add_note(report,
                        "%s counts the keys that it has no room for in one row without a name; "
                        "write config = { max_map_keys = %zu }",
                        own->name, count_ids(report, map));
    vec_for_each (loss, &report->losses)
        if (loss->map->layout.offset == own->layout.offset && loss->map->type == MAP_GPU_HASH)
            report_add_note(report, "for more keys in %s, write config = { max_map_keys = N }",
                            own->name);
}

static void annotate(const struct run *run, struct report *report)
{
    const struct probe_set *probes = &run->probes.set;

    vec_for_each (script, &probes->scripts)
        for (uint32_t i = 0; i < (*script)->map_count; i++)
            note_limits(report, &(*script)->maps[i], &probes->maps.maps[(*script)->first_map + i]);
}

/* Whoever reads or merges the JSON has not seen what the script printed before it cleared. */
static void note_emptied_maps(struct report *report)
{
    for (uint32_t i = 0; i < runner.probes->maps.count; i++)
        if (runner.emptied >> i & 1)
            report_add_note(report, "the totals of %s lack what the script cleared",
                            runner.probes->views[i].name);
}

static void end_scripts(struct run *run, struct trace_result *result)
{
    struct error error;

    runner.result = result;
    runner.maps.tables = result->tables;
    runner.maps.table_arena = &run->report.arena;
    script_maps_settle(&runner.maps);
    if (scripts_run(&runner, SCRIPT_END, clock_now_ns() - run->started_ns, &error))
        report_add_note(&run->report, "%s", error.text);
    runner.result = NULL;
    if (run->json_path)
        note_emptied_maps(&run->report);
}

static int dismiss_maps(struct run *run, struct error *error)
{
    (void)error;
    scripts_dismiss_maps(&runner, &run->report);
    return 0;
}

static void close_scripts(void)
{
    if (runner.maps.access)
        trace_access_close(runner.maps.access);
    script_runner_free(&runner);
}

const struct run_part part_scripts = {
    .start = start_scripts,
    .tick = run_intervals,
    .annotate = annotate,
    .revise = end_scripts,
    .finish = dismiss_maps,
    .close = close_scripts,
};
