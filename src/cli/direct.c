#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/numbers.h"
#include "driver/probed.h"
#include "shim/meeting.h"
#include "trace/trace.h"

enum { MAX_NAME_BYTES = 512 };

struct direct_request {
    char kernel[sizeof MEETING_DIRECT_PREFIX + MAX_NAME_BYTES];
    struct launch launch;
    long count;
};

static bool name_kernel(const char *program, struct direct_request *request)
{
    size_t length = strlen(program);

    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)program[i]) && program[i] != '_')
            length = 0;
    if (!length || length > MAX_NAME_BYTES)
        return fail(false, "'%.80s' is not the name of a program's function", program);
    snprintf(request->kernel, sizeof request->kernel, MEETING_DIRECT_PREFIX "%s", program);
    return true;
}

static bool parse_options(int argc, char **argv, struct direct_request *request)
{
    enum { GRID = OPTION_FIRST, BLOCK, COUNT };
    static const struct option options[] = {
        {"grid", required_argument, NULL, GRID},
        {"block", required_argument, NULL, BLOCK},
        {"count", required_argument, NULL, COUNT},
        {0},
    };

    for (int option; (option = option_next(argc, argv, ":", options)) != OPTION_END;) {
        if (option == COUNT && !parse_number(optarg, 1, INT_MAX, &request->count))
            return fail(false, "--count takes 1 to %d launches, not '%s'", INT_MAX, optarg);
        if (option == OPTION_BAD || (option == GRID && !parse_grid(optarg, &request->launch)) ||
            (option == BLOCK && !parse_block(optarg, &request->launch)))
            return false;
    }
    if (argc - optind != 1 || !getenv(TRACE_ENVIRONMENT_VARIABLE))
        return fail(false, "with its loader running, use: warpbee start warpbee direct PROGRAM");
    return name_kernel(argv[optind], request);
}

/* The agent puts the loader's program into this kernel, as into any other. */
static int launch_empty_kernel(const struct driver *driver, const struct direct_request *request,
                               struct error *error)
{
    const uint32_t *grid = request->launch.grid, *block = request->launch.block;
    char ptx[sizeof OWN_PTX_HEADER + sizeof request->kernel + 64];
    cu_function kernel;
    cu_module module;

    snprintf(ptx, sizeof ptx, OWN_PTX_HEADER ".visible .entry %s()\n{\n    ret;\n}\n",
             request->kernel);
    cu_result result = driver->module_load_data(&module, ptx);

    if (!result)
        result = driver->module_get_function(&kernel, module, request->kernel);
    for (long i = 0; !result && i < request->count; i++)
        result = driver->launch_kernel(kernel, grid[0], grid[1], grid[2], block[0], block[1],
                                       block[2], 0, NULL, NULL, NULL);
    if (!result)
        while ((result = driver_wait(driver, NULL, 1000)) == CUDA_NOT_READY)
            continue;
    return driver_check(driver, result, "run the program", error);
}

static int direct_main(int argc, char **argv)
{
    struct direct_request request = {.launch = {.grid = {1, 1, 1}, .block = {1, 1, 1}}, .count = 1};
    struct device_facts facts;
    struct driver driver;
    struct error error;

    if (!parse_options(argc, argv, &request))
        return STATUS_BAD_INPUT;
    if (driver_open(&driver, &error) || driver_describe_device(&driver, 0, &facts, &error) ||
        driver_enter_device(&driver, facts.device, &error) ||
        launch_empty_kernel(&driver, &request, &error))
        return fail(STATUS_FAILED, "%s", error.text);
    return STATUS_OK;
}

const struct command command_direct = {
    .name = "direct",
    .summary = "Under start, run a loader's kprobe/__directly_run program",
    .help = "usage: warpbee start warpbee direct PROGRAM [OPTION...]\n\n"
            "Runs a program that a loader has attached to kprobe/__directly_run, as a kernel of\n"
            "its own on the first GPU, with the loader's maps.\n\n"
            "  --grid X[,Y[,Z]]   the blocks (1)\n"
            "  --block X[,Y[,Z]]  the threads in a block (1)\n"
            "  --count N          the launches (1)\n\n"
            "Exits with 0, 1 if the kernel cannot run, 2 on bad input.\n",
    .run = direct_main,
};
