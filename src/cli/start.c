#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/command.h"
#include "cli/install.h"
#include "cli/numbers.h"
#include "cli/silence.h"
#include "driver/clock.h"
#include "shim/meeting.h"
#include "trace/trace.h"

/* A loader may take this long to compile its probes, or to gather its maps. */
enum { DEFAULT_WAIT_S = 5, MAX_WAIT_S = 86400, ANSWER_MS = 30000, SEARCH_NAP_MS = 20 };

struct start {
    char **command;
    long pid, wait_s;
    int socket;
    struct meeting_request request;
    struct meeting_reply reply;
};

static bool parse_options(int argc, char **argv, struct start *start)
{
    enum { PID = OPTION_FIRST, WAIT };
    static const struct option options[] = {
        {"pid", required_argument, NULL, PID},
        {"wait", required_argument, NULL, WAIT},
        {0},
    };

    for (int option; (option = option_next(argc, argv, "+:", options)) != OPTION_END;) {
        if (option == PID && !parse_number(optarg, 1, INT_MAX, &start->pid))
            return fail(false, "--pid takes a loader's process id, not '%s'", optarg);
        if (option == WAIT && !parse_number(optarg, 0, MAX_WAIT_S, &start->wait_s))
            return fail(false, "--wait takes 0 to %d seconds, not '%s'", MAX_WAIT_S, optarg);
        if (option == OPTION_BAD)
            return false;
    }
    start->command = argv + optind;
    return *start->command || fail(false, "no command; usage: warpbee start COMMAND [ARGUMENT...]");
}

static void list_loader(FILE *list, long pid)
{
    struct bytes name = {0};
    char path[64];

    snprintf(path, sizeof path, "/proc/%ld/comm", pid);
    const char *text = file_read(path, 64, &name, NULL) ? "?" : (const char *)name.data;

    fprintf(list, "%s%ld (%.*s)", ftell(list) ? ", " : "", pid, (int)strcspn(text, "\n"), text);
    free(name.data);
}

/* Sets the pid if there is one loader. False if there are several. */
static bool search(struct start *start)
{
    char names[1024] = "";
    FILE *list = fmemopen(names, sizeof names - 1, "w");
    DIR *processes = opendir("/proc");
    int count = 0;
    long pid;

    for (const struct dirent *entry; list && processes && (entry = readdir(processes));) {
        int socket =
            parse_number(entry->d_name, 1, INT_MAX, &pid) ? meeting_connect((pid_t)pid) : -1;

        if (socket < 0)
            continue;
        close(socket);
        list_loader(list, pid);
        start->pid = pid;
        count++;
    }
    if (processes)
        closedir(processes);
    if (list)
        fclose(list);
    return count < 2 ||
           fail(false, "%d loaders are running; choose one with --pid: %s", count, names);
}

static bool find_loader(struct start *start)
{
    uint64_t deadline = clock_now_ms() + start->wait_s * 1000;

    for (;; usleep(SEARCH_NAP_MS * 1000)) {
        if (!start->pid && !search(start))
            return false;
        if (start->pid && (start->socket = meeting_connect((pid_t)start->pid)) >= 0)
            return true;
        if (clock_now_ms() >= deadline)
            break;
    }
    const char *hint = getenv(MEETING_GROUP_VARIABLE) ? " with this " MEETING_GROUP_VARIABLE : "";

    if (start->pid)
        return fail(false, "process %ld is not a loader of yours%s", start->pid, hint);
    return fail(false, "you have no loader running%s; first run warpbee load LOADER", hint);
}

static const char *explain_silence(int status)
{
    return status == -ETIMEDOUT ? "does not answer" : "has ended";
}

static bool begin(struct start *start)
{
    struct stat errors = {0};
    struct error error;

    fstat(STDERR_FILENO, &errors);
    start->request = (struct meeting_request){
        .version = MEETING_VERSION,
        .step = MEETING_BEGIN,
        .patience_ms = start->wait_s * 1000,
        .stderr_device = errors.st_dev,
        .stderr_inode = errors.st_ino,
    };
    int status = meeting_ask(start->socket, &start->request,
                             (int)start->request.patience_ms + ANSWER_MS, &start->reply);

    if (status)
        return fail(false, "loader %ld %s", start->pid, explain_silence(status));
    if (start->reply.failed)
        return fail(false, "cannot use loader %ld: %s", start->pid, start->reply.text);
    if (setenv(TRACE_ENVIRONMENT_VARIABLE, start->reply.text, true))
        return fail(false, "out of memory");
    return !install_preload(INSTALL_AGENT, &error) || fail(false, "%s", error.text);
}

static void end(struct start *start)
{
    struct report report = {0};

    start->request.step = MEETING_END;
    int status = meeting_ask(start->socket, &start->request, ANSWER_MS, &start->reply);

    if (status)
        say("loader %ld %s, so the command's last results may not have reached it", start->pid,
            explain_silence(status));
    fputs(start->reply.text, stderr);
    if (start->reply.saw_nothing)
        silence_explain(&report, *start->command);
    report_print_summary(stderr, &report);
    report_free(&report);
}

static int start_main(int argc, char **argv)
{
    struct start start = {.wait_s = DEFAULT_WAIT_S};
    struct error error;
    int wait_status;

    if (!parse_options(argc, argv, &start) || !find_loader(&start) || !begin(&start))
        return STATUS_OWN_FAILURE;
    int status = child_run(start.command, &wait_status, &error);

    if (status)
        return fail(status, "%s", error.text);
    child_allow_interrupts(NULL);
    end(&start);
    return child_pass_status(wait_status);
}

const struct command command_start = {
    .name = "start",
    .summary = "Run a command with the probes of a running loader",
    .help = "usage: warpbee start [--pid PID] [--wait SECONDS] COMMAND [ARGUMENT...]\n\n"
            "Runs COMMAND with the probes that a program under warpbee load has attached.\n\n"
            "  --pid PID       the loader, if several are running\n"
            "  --wait SECONDS  how long a loader may take to appear, and again to attach (5)\n\n"
            "Exits with the command's status, 128 + N if signal N ended it, 125 if warpbee\n"
            "failed, 126 if the command cannot be run and 127 if it is not found.\n",
    .run = start_main,
    .takes_command = true,
};
