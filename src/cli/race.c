#include "cli/child.h"
#include "cli/html.h"
#include "cli/install.h"
#include "cli/output.h"
#include "cli/race_request.h"
#include "cli/silence.h"
#include "cli/tracing.h"
#include "footprint/setup.h"
#include "report/race/race_report.h"
#include "trace/client.h"

enum { STATUS_RACE = 66 };

struct race {
    struct race_request request;
    struct output json, html, generated;
    struct attached_probes probes;
    struct trace *trace;
    struct race_report report;
};

static int open_files(struct race *race, struct error *error)
{
    const struct race_request *request = &race->request;
    int status = 0;

    for (size_t i = 0; !status && i < request->suppression_paths.count; i++)
        status = suppressions_load(&race->report.suppressions, request->suppression_paths.items[i],
                                   error);
    if (!status && request->json_path)
        status = output_open(request->json_path, &race->json, error);
    if (!status && request->html_path)
        status = output_check_spares_command("--html", request->html_path, request->command, error);
    if (!status && request->html_path)
        status = output_open(request->html_path, &race->html, error);
    if (!status && request->generated_path)
        status = output_open(request->generated_path, &race->generated, error);
    return status;
}

/* The probe is warpbee's own, so its warnings are not for the user. */
static int load_probe(struct race *race, struct error *error)
{
    struct probe_set *set = &race->probes.set;
    struct bytes diagnostics = {0};
    static char path[PATH_MAX];
    int status = install_find(FOOTPRINT_PROBE_PATH, path, error);

    if (!status)
        status = probe_set_add_file(set, path, NULL, &diagnostics, error);
    free(diagnostics.data);
    if (!status)
        status = footprint_size_table(set, race->request.gpu_bytes, error);
    if (!status)
        status = probe_set_verify(set, &(struct verify_options){0}, error);
    if (!status && !probe_set_accepted(set))
        return error_set(error, EINVAL, "the verifier rejects %s; build warpbee again", path);
    if (!status)
        status = probe_set_compile(set, &(struct ir_options){0}, error);
    if (!status)
        status = attachment_make(set, NULL, race->request.backend, &race->probes.attachment, error);
    return status;
}

static int publish_request(struct race *race, struct error *error)
{
    int status = tracing_prepare(&race->probes, INSTALL_CHECKER, &race->trace, error);

    if (status)
        return status;
    struct shared_race *shared = &trace_client_of(race->trace)->shared->race;

    shared->options = race->request.options;
    shared->enabled = true;
    /* Streams that share a connection wait for each other, and the checker adds its own. */
    return setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", false) ? error_no_memory(error) : 0;
}

static void print_json(FILE *out, const void *report)
{
    race_report_print_json(out, report);
}

static void print_suppressions(FILE *out, const void *findings)
{
    suppressions_print_for(out, findings);
}

static int write_report(struct race *race, struct error *error)
{
    struct race_report *report = &race->report;
    struct trace_result result;
    int status = trace_collect(race->trace, &report->base.arena, &result, error);

    if (status)
        return status;
    report->command = race->request.command;
    if (!result.used_cuda && !result.note_count)
        silence_explain(&report->base, report->command[0]);
    status = race_report_gather(report, trace_client_of(race->trace)->shared, &result, error);
    if (status)
        return status;
    /* Files come first: a closed stderr must not cost them. */
    if (race->request.json_path)
        status = output_print(&race->json, print_json, report, error);
    if (!status && race->request.generated_path)
        status = output_print(&race->generated, print_suppressions, &report->findings, error);
    if (!status && race->request.html_path)
        status = html_write_races(&race->html, report, error);
    race_report_print_text(stderr, report);
    return status;
}

static int check_command(struct race *race)
{
    struct error error;

    if (open_files(race, &error) || load_probe(race, &error) || publish_request(race, &error))
        return fail(STATUS_OWN_FAILURE, "%s", error.text);
    int status = child_run(race->request.command, &race->report.wait_status, &error);

    child_allow_interrupts(NULL);
    if (status)
        return fail(status, "%s", error.text);
    if (write_report(race, &error))
        status = fail(STATUS_OWN_FAILURE, "%s", error.text);
    bool has_failed = race->report.races ||
                      (race->request.fails_on_unguaranteed && race->report.unguaranteed) ||
                      (race->request.fails_on_unchecked && race->report.unchecked.count);

    return has_failed ? STATUS_RACE : status;
}

static int race_main(int argc, char **argv)
{
    struct race race = {.json.stream = -1, .html.stream = -1, .generated.stream = -1};
    int status =
        race_request_parse(argc, argv, &race.request) ? check_command(&race) : STATUS_OWN_FAILURE;

    race_report_free(&race.report);
    trace_free(race.trace);
    probe_set_free(&race.probes.set);
    output_close(&race.json);
    output_close(&race.html);
    output_close(&race.generated);
    vec_free(&race.request.suppression_paths);
    return status ? status : child_pass_status(race.report.wait_status);
}

const struct command command_race = {
    .name = "race",
    .summary = "Find data races between the host and the GPU, and between streams",
    .help =
        "usage: warpbee race [--json FILE] [--suppressions FILE] [OPTION...] -- COMMAND...\n\n"
        "Runs COMMAND, then reports on stderr where the host and the GPU, or two streams,\n"
        "touched the same bytes with nothing to order them. For files and lines, build\n"
        "with -g -lineinfo.\n\n"
        "  --json FILE          also write the report to FILE as JSON; - is stdout\n"
        "  --html FILE          also write it to FILE as one page for a browser\n"
        "  --suppressions FILE  leave out the findings that FILE names; may be repeated\n"
        "  --write-suppressions FILE\n"
        "                       write an entry for each remaining finding to FILE\n"
        "  --fail-on WHAT       also exit with 66 on unguaranteed or on unchecked; may be "
        "repeated\n"
        "  --watch WHAT         the host memory that is watched while a kernel runs: reachable\n"
        "                       (the default: what it is known to reach), all, or none\n"
        "  --managed HOW        pinned (the default) serves managed memory from pinned memory;\n"
        "                       real leaves it to the driver, and the host unwatched there\n"
        "  --host-accesses N    the most that are seen in one allocation between two\n"
        "                       synchronisations (200000)\n"
        "  --host-threads HOW   checked (the default), or trusted: once one thread has\n"
        "                       synchronised, all are taken to follow it\n"
        "  --history SIZE       host memory for past accesses, in each process (1G)\n"
        "  --gpu-memory SIZE    GPU memory for what launches touch, in each context (192M)\n"
        "  --backend NAME       sass (machine code; the default on sm_90) or ptx (on other "
        "GPUs)\n\n"
        "Exits with 66 on a race, else with the command's status: 128 + N if signal N ended\n"
        "it, 125 if warpbee failed, 126 if it cannot be run and 127 if it is not found.\n",
    .run = race_main,
};
