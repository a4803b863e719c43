/* wbee-conformance: runs bpf_conformance vectors on a back end. */
#include <ctype.h>
#include <getopt.h>
#include <stdio.h>

#include "conformance/suite.h"

#define USAGE "usage: wbee-conformance [--backend interp|ir|sass|ptx] DIR|FILE...\n"

enum { STATUS_PASSED, STATUS_FAILED, STATUS_UNUSABLE, STATUS_NO_GPU = 77 };

/* Lines quote paths and files, which must not drive the terminal. */
static void print_line(FILE *stream, const char *prefix, const char *line)
{
    fputs(prefix, stream);
    for (; *line; line++)
        fputc(iscntrl((unsigned char)*line) ? '?' : *line, stream);
    fputc('\n', stream);
}

static void print_failure(const char *line)
{
    print_line(stdout, "FAIL ", line);
}

static int complain(int status, const struct error *error)
{
    fflush(stdout);
    print_line(stderr, "wbee-conformance: ", error->text);
    return status;
}

static int run_paths(enum exec_backend backend, char **paths)
{
    struct executor *executor;
    struct error error;
    int status = executor_new(backend, &executor, &error);

    if (status)
        return complain(status == -ENODEV ? STATUS_NO_GPU : STATUS_UNUSABLE, &error);
    struct suite suite = {.backend = {executor_runner(executor), backend != EXEC_INTERP},
                          .on_failure = print_failure};
    for (; !status && *paths; paths++)
        status = suite_run(&suite, *paths, &error);
    executor_free(executor);
    if (status && status != -ENODEV)
        return complain(STATUS_UNUSABLE, &error);
    if (status)
        complain(STATUS_FAILED, &error);
    printf("%u passed, %u failed\n", suite.passed, suite.failed);
    return status || suite.failed ? STATUS_FAILED : STATUS_PASSED;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"backend", required_argument, NULL, 'b'}, {"help", no_argument, NULL, 'h'}, {0}};
    enum exec_backend backend = EXEC_INTERP;
    struct error error;

    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(USAGE, stdout);
            return STATUS_PASSED;
        }
        if (option != 'b')
            return STATUS_UNUSABLE;
        if (exec_backend_parse(optarg, &backend, &error))
            return complain(STATUS_UNUSABLE, &error);
    }
    if (optind == argc) {
        fputs(USAGE, stderr);
        return STATUS_UNUSABLE;
    }
    return run_paths(backend, argv + optind);
}
