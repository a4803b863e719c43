#include <string.h>

#include "cli/child.h"
#include "cli/install.h"
#include "cli/probes.h"
#include "cli/silence.h"
#include "shim/meeting.h"

static int load_main(int argc, char **argv)
{
    static const struct option options[] = {BACKEND_OPTION, VERIFY_OPTIONS, {0}};
    struct probe_request request = {0};
    struct error error;

    for (int option; (option = option_next(argc, argv, "+:", options)) != OPTION_END;)
        if (!probe_request_apply_option(&request, option))
            return STATUS_OWN_FAILURE;
    char **loader = argv + optind;

    if (!*loader)
        return fail(STATUS_OWN_FAILURE, "no loader; usage: warpbee load LOADER [ARGUMENT...]");
    if (path_names_probe(*loader))
        return fail(STATUS_OWN_FAILURE,
                    "%s is a probe, not a program that loads one; use warpbee run", *loader);
    const char *obstacle = silence_find_preload_obstacle(*loader);

    if (obstacle)
        return fail(STATUS_OWN_FAILURE, "%s is %s, so warpbee cannot load into it", *loader,
                    obstacle);
    if (!meeting_put_options(&request.verify, request.backend))
        return fail(STATUS_OWN_FAILURE, "out of memory");
    int status =
        install_preload(INSTALL_SHIM, &error) ? STATUS_OWN_FAILURE : child_become(loader, &error);

    return fail(status, "%s", error.text);
}

const struct command command_load = {
    .name = "load",
    .summary = "Run a libbpf program that was written for bpftime",
    .help = "usage: warpbee load [OPTION...] LOADER [ARGUMENT...]\n\n"
            "Runs LOADER, a libbpf program, and answers its calls in place of the Linux kernel.\n"
            "Its probes run in the commands that warpbee start runs. --destructive is "
            "implied.\n\n" BACKEND_OPTION_HELP VERIFY_OPTIONS_HELP
            "Exits as LOADER does, or with 125 if warpbee failed, 126 if LOADER cannot be run\n"
            "and 127 if it is not found.\n",
    .run = load_main,
    .takes_command = true,
};
