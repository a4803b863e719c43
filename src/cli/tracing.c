#include "cli/tracing.h"

#include "cli/install.h"

int tracing_count_own_arguments(int argc, char **argv, const char *usage)
{
    int own = 1;

    while (own < argc && strcmp(argv[own], "--") != 0)
        own++;
    return own + 1 < argc ? own : fail(0, "no command after --; usage: %s", usage);
}

int tracing_prepare(const struct attached_probes *probes, const char *library, struct trace **out,
                    struct error *error)
{
    int status = trace_new(&probes->attachment.plan, out, error);

    if (status)
        return status;
    if (setenv(TRACE_ENVIRONMENT_VARIABLE, trace_locator(*out), true))
        return error_no_memory(error);
    return install_preload(library, error);
}
