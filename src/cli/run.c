#include <string.h>
#include <sys/wait.h>

#include "cli/child.h"
#include "cli/command.h"
#include "cli/install.h"
#include "cli/listener.h"
#include "cli/output.h"
#include "cli/probes.h"
#include "cli/silence.h"
#include "cli/tracing.h"
#include "report/traced.h"

struct run {
    struct probe_request request;
    char **command;
    const char *json_path, *events_path;
    VEC(const char *) left_rings;
    struct output json, events;
    FILE *event_lines;
    struct attached_probes probes;
    struct listener listener;
    struct trace *trace;
    int wait_status;
    struct report report;
};

/* Other commands' --json takes no file, so a probe easily ends up as such an option's value. */
static bool check_spares_probes(const char *option, const char *path)
{
    return !path || !path_names_probe(path) ||
           fail(false, "%s %s would overwrite a probe; name the report's file, or - for stdout",
                option, path);
}

static bool parse_options(int argc, char **argv, struct run *run)
{
    enum { JSON = OPTION_FIRST, EVENTS, LEAVE };
    static const struct option options[] = {
        {"json", required_argument, NULL, JSON},
        {"events", required_argument, NULL, EVENTS},
        {"leave", required_argument, NULL, LEAVE},
        {"kernel", required_argument, NULL, 'k'},
        BACKEND_OPTION,
        VERIFY_OPTIONS,
        {0},
    };
    int own = tracing_count_own_arguments(argc, argv, "warpbee run PROBE... -- COMMAND");

    if (!own)
        return false;
    run->command = argv + own + 1;
    for (int option; (option = option_next(own, argv, ":e:k:", options)) != OPTION_END;) {
        if (option == JSON)
            run->json_path = optarg;
        else if (option == EVENTS)
            run->events_path = optarg;
        else if (option == LEAVE && !vec_push(&run->left_rings, optarg))
            return fail(false, "out of memory");
        else if (option == 'e')
            return fail(false, "scripts (-e) are not supported yet; write a .bpf.c");
        else if (option != LEAVE && !probe_request_apply_option(&run->request, option))
            return false;
    }
    if (!check_spares_probes("--json", run->json_path) ||
        !check_spares_probes("--events", run->events_path))
        return false;
    if (run->json_path && run->events_path && output_paths_meet(run->json_path, run->events_path))
        return fail(false, "--json and --events name the same file");
    run->request.names = argv + optind;
    run->request.count = own - optind;
    return true;
}

static int publish_probes(struct run *run, struct error *error)
{
    int status = probe_set_share_with_linux(&run->probes.set, error);

    return status ? status : tracing_prepare(&run->probes, INSTALL_AGENT, &run->trace, error);
}

static int find_left_rings(struct run *run, uint64_t *mask, struct error *error)
{
    vec_for_each (name, &run->left_rings) {
        uint64_t named = 0;

        vec_for_each (ring, &run->report.rings)
            named |= (uint64_t)!strcmp(ring->name, *name) << ring->map_index;
        if (!named)
            return error_set(error, ENOENT, "--leave %s: the probes have no such ring", *name);
        *mask |= named;
    }
    return 0;
}

static int listen_for_events(struct run *run, struct error *error)
{
    uint64_t left = 0;

    report_name_maps(&run->report, &run->probes.set.maps, run->probes.set.views);
    int status = find_left_rings(run, &left, error);

    if (!status && run->events_path && !run->report.rings.count)
        report_add_note(&run->report, "the probes send no events, so %s is empty",
                        run->events_path);
    if (!status && run->events_path)
        status = output_start_stream(&run->events, &run->event_lines, error);
    return status ? status
                  : listener_start(&run->listener, trace_client_of(run->trace), &run->report, left,
                                   run->event_lines, error);
}

static void note_incompleteness(struct run *run, const struct trace_result *result)
{
    struct report *report = &run->report;

    report->complete &= !WIFSIGNALED(run->wait_status);
    if (WIFSIGNALED(run->wait_status))
        report_add_note(report, "incomplete: the command was ended by signal %d (%s)",
                        WTERMSIG(run->wait_status), strsignal(WTERMSIG(run->wait_status)));
    else if (!result->complete)
        report_add_note(report, "incomplete: the last values of some process are missing");
}

static void fill_report(struct run *run, const struct trace_result *result)
{
    struct report *report = &run->report;

    report_add_trace(report, trace_client_of(run->trace), run->probes.set.views, result);
    if (!result->kernel_count && result->used_cuda && run->probes.attachment.plan.probe_count)
        report_add_note(report, "the command launched no kernel, so nothing was probed");
    else if (!result->kernel_count && !result->used_cuda && !result->note_count)
        silence_explain(report, run->command[0]);
    note_incompleteness(run, result);
}

static void print_json(FILE *out, const void *report)
{
    report_print_json(out, report);
}

static int write_report(struct run *run, struct error *error)
{
    struct trace_result result;
    int status = trace_collect(run->trace, &run->report.arena, &result, error);

    if (status)
        return status;
    fill_report(run, &result);
    if (run->report.out_of_memory)
        return error_no_memory(error);
    if (run->json_path)
        status = output_print(&run->json, print_json, &run->report, error);
    /* If the file fails, the results of a long run must not go with it. */
    if (!run->json_path || status)
        report_print_values(stderr, &run->report);
    report_print_summary(stderr, &run->report);
    return status;
}

static int trace_command(struct run *run)
{
    struct error error;

    if ((run->json_path && output_open(run->json_path, &run->json, &error)) ||
        (run->events_path && output_open(run->events_path, &run->events, &error)))
        return fail(STATUS_OWN_FAILURE, "%s", error.text);
    if (probes_attach(&run->request, &run->probes))
        return STATUS_OWN_FAILURE;
    int status = publish_probes(run, &error) || listen_for_events(run, &error)
                     ? STATUS_OWN_FAILURE
                     : child_run(run->command, &run->wait_status, &error);

    child_allow_interrupts(&run->listener.hurry);
    listener_stop(&run->listener);
    if (!status && write_report(run, &error))
        status = STATUS_OWN_FAILURE;
    if (status)
        say("%s", error.text);
    if (run->event_lines && output_end_stream(&run->events, run->event_lines, &error))
        status = fail(STATUS_OWN_FAILURE, "%s", error.text);
    return status;
}

static int run_main(int argc, char **argv)
{
    /* Static, as a signal handler keeps a pointer into it. */
    static struct run run = {.json.stream = -1, .events.stream = -1};
    int status = parse_options(argc, argv, &run) ? trace_command(&run) : STATUS_OWN_FAILURE;

    report_free(&run.report);
    if (run.trace)
        trace_free(run.trace);
    probe_set_free(&run.probes.set);
    output_close(&run.json);
    output_close(&run.events);
    vec_free(&run.left_rings);
    free(run.request.only);
    return status ? status : child_pass_status(run.wait_status);
}

const struct command command_run = {
    .name = "run",
    .summary = "Run a command with probes in its GPU kernels",
    .help = "usage: warpbee run PROBE... [-k GLOB] [--json FILE] [OPTION...] -- COMMAND...\n\n"
            "Runs COMMAND with the probes in its kernels, then reports on stderr.\n"
            "PROBE is a .bpf.c, a .bpf.o, or a ready tool such as count or kernelcount.\n\n"
            "  -k, --kernel GLOB  probe only kernels whose name matches; may be repeated\n"
            "  --json FILE        write the values to FILE as JSON; - is stdout\n"
            "  --events FILE      write each event and printed line to FILE, as a line of JSON\n"
            "  --leave RING       leave this ring's events for another process to "
            "read\n" BACKEND_OPTION_HELP VERIFY_OPTIONS_HELP
            "Exits with the command's status, 128 + N if signal N ended it, 125 if warpbee\n"
            "failed, 126 if the command cannot be run and 127 if it is not found.\n",
    .run = run_main,
};
