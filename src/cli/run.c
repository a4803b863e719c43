#include <string.h>
#include <sys/wait.h>

#include "cli/child.h"
#include "cli/command.h"
#include "cli/install.h"
#include "cli/kernels.h"
#include "cli/output.h"
#include "cli/silence.h"
#include "trace/trace.h"

struct run {
    struct probe_request request;
    char **command;
    const char *json_path;
    struct output json;
    struct attached_probes probes;
    struct trace_plan plan;
    struct trace *trace;
    int wait_status;
    struct report report;
};

static bool parse_options(int argc, char **argv, struct run *run)
{
    enum { JSON = OPTION_FIRST };
    static const struct option options[] = {
        {"json", required_argument, NULL, JSON},
        {"kernel", required_argument, NULL, 'k'},
        VERIFY_OPTIONS,
        {0},
    };
    int own = 1;

    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    if (own + 1 >= argc)
        return fail(false, "no command after --; usage: warpbee run PROBE... -- COMMAND");
    run->command = argv + own + 1;
    for (int option; (option = option_next(own, argv, ":e:k:", options)) != OPTION_END;) {
        if (option == JSON)
            run->json_path = optarg;
        else if (option == 'e')
            return fail(false, "scripts (-e) are not supported yet; write a .bpf.c");
        else if (!probe_request_apply_option(&run->request, option))
            return false;
    }
    /* Other commands' --json takes no file, so a probe easily ends up as its value. */
    if (run->json_path && path_names_probe(run->json_path))
        return fail(false,
                    "--json %s would overwrite a probe; name the report's file, or - for stdout",
                    run->json_path);
    run->request.names = argv + optind;
    run->request.count = own - optind;
    return true;
}

static int publish_probes(struct run *run, struct error *error)
{
    run->plan = (struct trace_plan){
        .probes = run->probes.probes,
        .probe_count = run->probes.count,
        .only = run->request.only,
        .maps = &run->probes.set.maps,
    };
    int status = trace_new(&run->plan, &run->trace, error);

    if (status)
        return status;
    if (setenv(TRACE_ENVIRONMENT_VARIABLE, trace_locator(run->trace), true))
        return error_no_memory(error);
    return install_preload_agent(error);
}

static void note_incompleteness(struct run *run, const struct trace_result *result)
{
    struct report *report = &run->report;

    report->complete = result->complete && !WIFSIGNALED(run->wait_status);
    if (WIFSIGNALED(run->wait_status))
        report_add_note(report, "incomplete: the command was ended by signal %d (%s)",
                        WTERMSIG(run->wait_status), strsignal(WTERMSIG(run->wait_status)));
    else if (!result->complete)
        report_add_note(report, "incomplete: the last values of some process are missing");
}

static void fill_report(struct run *run, const struct trace_result *result)
{
    struct report *report = &run->report;

    const struct map_set *maps = &run->probes.set.maps;
    uint8_t *values = arena_alloc(&report->arena, maps->primary_bytes, 1);
    uint64_t overwritten = 0;

    for (uint32_t i = 0; values && i < maps->count; i++) {
        if (!result->tables[i].entries.head)
            memcpy(values + maps->maps[i].layout.offset, result->tables[i].entries.values,
                   map_bytes(&maps->maps[i]));
        overwritten |= (uint64_t)result->tables[i].overwritten << i;
    }
    if (values)
        report_add_values(report, &run->probes.set, values, overwritten);
    for (size_t i = 0; i < result->kernel_count; i++) {
        const struct traced_kernel *kernel = &result->kernels[i];

        kernels_add(report, (struct report_kernel){.name = kernel->name,
                                                   .id = kernel->id,
                                                   .matched = kernel->matched,
                                                   .probed = kernel->probed,
                                                   .reason = kernel->reason});
    }
    for (size_t i = 0; i < result->note_count; i++)
        report_add_note(report, "%s", result->notes[i]);
    if (result->kernel_count)
        kernels_note_unmatched(report, &run->probes, run->request.only);
    else if (result->used_cuda)
        report_add_note(report, "the command launched no kernel, so nothing was probed");
    else if (!result->note_count)
        silence_explain(report, run->command[0]);
    note_incompleteness(run, result);
}

static int write_json(const struct run *run, struct error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        return error_no_memory(error);
    report_print_json(stream, &run->report);
    bool damaged = ferror(stream);
    int status = fclose(stream) || damaged ? error_no_memory(error)
                                           : output_write(&run->json, text, size, error);

    free(text);
    return status;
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
        status = write_json(run, error);
    /* If the file fails, the results of a long run must not go with it. */
    if (!run->json_path || status)
        report_print_values(stderr, &run->report);
    report_print_summary(stderr, &run->report);
    return status;
}

static int trace_command(struct run *run)
{
    struct error error;

    if (run->json_path && output_open(run->json_path, &run->json, &error))
        return fail(STATUS_OWN_FAILURE, "%s", error.text);
    if (probes_attach(&run->request, &run->probes))
        return STATUS_OWN_FAILURE;
    int status = publish_probes(run, &error) ? STATUS_OWN_FAILURE
                                             : child_run(run->command, &run->wait_status, &error);

    if (!status && write_report(run, &error))
        status = STATUS_OWN_FAILURE;
    return status ? fail(status, "%s", error.text) : STATUS_OK;
}

static int run_main(int argc, char **argv)
{
    struct run run = {.json.stream = -1};
    int status = parse_options(argc, argv, &run) ? trace_command(&run) : STATUS_OWN_FAILURE;

    report_free(&run.report);
    if (run.trace)
        trace_free(run.trace);
    probe_set_free(&run.probes.set);
    output_close(&run.json);
    free(run.request.only);
    return status ? status : child_pass_status(run.wait_status);
}

const struct command command_run = {
    .name = "run",
    .summary = "Run a command with probes in its GPU kernels",
    .help =
        "usage: warpbee run PROBE... [-k GLOB] [--json FILE] [OPTION...] -- COMMAND...\n\n"
        "Runs COMMAND with the probes in its kernels, then reports on stderr.\n"
        "PROBE is a .bpf.c, a .bpf.o, or a ready tool such as count or kernelcount.\n\n"
        "  -k, --kernel GLOB  probe only kernels whose name matches; may be repeated\n"
        "  --json FILE        write the values to FILE as JSON; - is stdout\n" VERIFY_OPTIONS_HELP
        "Exits with the command's status, 128 + N if signal N ended it, 125 if warpbee\n"
        "failed, 126 if the command cannot be run and 127 if it is not found.\n",
    .run = run_main,
};
