#include <stdio.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/install.h"
#include "loader/clang.h"
#include "report/escape.h"
#include "trace/canary.h"

static bool print_check(const char *subject, bool good, const char *detail)
{
    printf("%-8s %-3s ", subject, good ? "ok" : "no");
    escape_text(stdout, detail);
    putchar('\n');
    fflush(stdout);
    return good;
}

static bool check_file(const char *subject, const char *relative)
{
    char path[PATH_MAX];
    struct error error;
    bool found = !install_find(relative, path, &error);

    return print_check(subject, found, found ? path : error.text);
}

/* Compiles probe.h, which shows that clang is there and has the BPF target. */
static bool check_clang(void)
{
    struct bytes object = {0}, diagnostics = {0};
    char header[PATH_MAX];
    struct error error;
    int status = install_find(INSTALL_INCLUDE "/warpbee/probe.h", header, &error);

    if (!status)
        status = clang_compile(header, NULL, &object, &diagnostics, &error);
    free(object.data);
    free(diagnostics.data);
    if (status)
        error_format(&error, "probe.h: %s", error.text);
    return print_check("clang", !status, status ? error.text : "compiles .bpf.c probes");
}

/* Whether the back end's self-test passed. */
static bool check_backend(const struct driver *driver, const struct device_facts *facts,
                          enum backend backend)
{
    struct error error;
    char subject[16];
    int status = driver_enter_device(driver, facts->device, &error);

    if (!status) {
        status = canary_run(driver, backend, &error);
        driver_leave_device(driver, facts->device);
    }
    if (!status)
        error_format(&error, "the splice self-test passed%s",
                     facts->arch == SASS_ARCH
                         ? ""
                         : "; warpbee's own tests have run on sm_90 hardware only");
    snprintf(subject, sizeof subject, "  %s", backend_name(backend));
    return print_check(subject, !status, error.text);
}

/* What works here. */
struct usable {
    bool by_default, backends[BACKEND_PTX + 1];
};

static void check_gpu(const struct driver *driver, int ordinal, struct usable *usable)
{
    struct device_facts facts;
    struct error error;
    char subject[16], detail[1024];

    snprintf(subject, sizeof subject, "GPU %d", ordinal);
    if (driver_describe_device(driver, ordinal, &facts, &error)) {
        print_check(subject, false, error.text);
        return;
    }
    enum backend chosen = backend_for(BACKEND_BY_GPU, facts.arch);
    bool served = !backend_check(chosen, facts.arch, &error);

    if (served)
        error_format(&error, "probed with --backend %s by default", backend_name(chosen));
    snprintf(detail, sizeof detail, "%s, sm_%u, %u SMs, %zu MiB: %s", facts.name, facts.arch,
             facts.sm_count, facts.memory_bytes >> 20, error.text);
    print_check(subject, served, detail);
    for (enum backend backend = chosen; served && backend <= BACKEND_PTX; backend++) {
        bool passed = check_backend(driver, &facts, backend);

        usable->backends[backend] |= passed;
        usable->by_default |= passed && backend == chosen;
    }
}

static void check_driver(struct usable *usable)
{
    struct driver driver;
    struct error error;
    int version = 0, count = 0;
    char detail[32];

    if (driver_open(&driver, &error) ||
        driver_check(&driver, driver.get_version(&version), "get the driver's version", &error) ||
        driver_check(&driver, driver.device_get_count(&count), "count the GPUs", &error)) {
        print_check("driver", false, error.text);
        return;
    }
    snprintf(detail, sizeof detail, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    print_check("driver", true, detail);
    for (int i = 0; i < count; i++)
        check_gpu(&driver, i, usable);
}

static int doctor_main(int argc, char **argv)
{
    if (argc > 1)
        return fail(STATUS_BAD_INPUT, "doctor takes no arguments, but got '%s'", argv[1]);
    bool has_agent = check_file("agent", INSTALL_AGENT);

    check_file("tools", INSTALL_TOOLS "/count.bpf.o");
    bool has_clang = check_clang();
    struct usable usable = {0};

    check_driver(&usable);
    bool has_gpu = usable.by_default;

    puts("\nBoth back ends have run on sm_90 hardware. PTX for sm_75, sm_80, sm_86, sm_89, sm_100\n"
         "and sm_120 has only been assembled.");
    printf("Usable here: %s%s%sverify, list, splice, exec --backend interp or ir%s.\n",
           has_gpu && has_agent ? "run, " : "",
           usable.backends[BACKEND_SASS] ? "exec --backend sass, " : "",
           usable.backends[BACKEND_PTX] ? "exec --backend ptx, " : "",
           has_clang ? "" : "; probes must be .bpf.o files or ready tools");
    return has_gpu && has_agent ? STATUS_OK : STATUS_FAILED;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "Check the driver, the GPUs and warpbee's own files",
    .help = "usage: warpbee doctor\n\n"
            "Checks warpbee's files, clang, the driver and each GPU, where it splices a probe\n"
            "into a small kernel with each back end and tests the result. Then says which\n"
            "commands are usable.\n\n"
            "Exits with 0 if warpbee run can probe a GPU here, else 1.\n",
    .run = doctor_main,
};
