/* wbee-differential: holds a compiled back end against the interpreter on random programs. */
#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>

#include "random/differential.h"

#define USAGE "usage: wbee-differential [--backend ir|sass|ptx] [--seed S] [--count N] [--dump]\n"

enum { STATUS_PASSED, STATUS_FAILED, STATUS_UNUSABLE, STATUS_NO_GPU = 77 };

struct settings {
    enum exec_backend backend;
    uint64_t seed, count;
    bool dump, help;
};

static int parse_number(const char *text, uint64_t least, uint64_t *out, struct error *error)
{
    char *end;

    errno = 0;
    *out = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || *out < least)
        return error_set(error, EINVAL, "'%.40s' is not a number from %" PRIu64 " up", text, least);
    return 0;
}

static int parse_option(int option, struct settings *settings, struct error *error)
{
    switch (option) {
    case 'b':
        if (exec_backend_parse(optarg, &settings->backend, NULL) ||
            settings->backend == EXEC_INTERP)
            return error_set(error, EINVAL, "the back end must be ir, sass or ptx");
        return 0;
    case 's':
        return parse_number(optarg, 0, &settings->seed, error);
    case 'c':
        return parse_number(optarg, 1, &settings->count, error);
    case 'd':
        settings->dump = true;
        return 0;
    case 'h':
        settings->help = true;
        return 0;
    default:
        return error_set(error, EINVAL, "unknown option or missing value; try --help");
    }
}

static int parse_arguments(int argc, char **argv, struct settings *settings, struct error *error)
{
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'}, {"seed", required_argument, NULL, 's'},
        {"count", required_argument, NULL, 'c'},   {"dump", no_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},          {0}};
    int status = 0;

    opterr = 0;
    for (int option; !status && (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        status = parse_option(option, settings, error);
    if (!status && optind < argc)
        return error_set(error, EINVAL, "unexpected argument '%.40s'", argv[optind]);
    return status;
}

static int run_seeds(const struct settings *settings, struct executor *executor)
{
    struct differential differential = {.compiled = executor_runner(executor),
                                        .dump = settings->dump ? stdout : NULL,
                                        .failures = settings->dump ? NULL : stdout};
    uint64_t passed = 0, failed = 0;
    int status = 0;

    for (uint64_t i = 0; i < settings->count && status != -ENODEV; i++) {
        struct error error;

        status = differential_check(&differential, settings->seed + i, &error);
        if (status) {
            printf("FAIL seed %" PRIu64 ": %s\n", settings->seed + i, error.text);
            fflush(stdout);
            differential.failures = NULL; /* one listing is enough */
        }
        ++*(status ? &failed : &passed);
    }
    printf("%" PRIu64 " programs diverged within a warp; the interpreter ran %" PRIu64
           " instructions\n",
           differential.diverged, differential.executed);
    printf("%" PRIu64 " passed, %" PRIu64 " failed\n", passed, failed);
    return failed ? STATUS_FAILED : STATUS_PASSED;
}

int main(int argc, char **argv)
{
    struct settings settings = {.backend = EXEC_IR, .seed = 1, .count = 1000};
    struct executor *executor;
    struct error error;
    int status = parse_arguments(argc, argv, &settings, &error);

    if (!status && settings.help) {
        fputs(USAGE, stdout);
        return STATUS_PASSED;
    }
    if (!status)
        status = executor_new(settings.backend, &executor, &error);
    if (status) {
        fprintf(stderr, "wbee-differential: %s\n", error.text);
        return status == -ENODEV ? STATUS_NO_GPU : STATUS_UNUSABLE;
    }
    status = run_seeds(&settings, executor);
    executor_free(executor);
    return status;
}
