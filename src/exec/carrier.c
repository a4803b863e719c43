#include "exec/carrier.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "driver/probed.h"

static int check_args(const struct launch *launch, struct error *error)
{
    if (launch->arg_count > CARRIER_MAX_ARGS)
        return error_set(error, E2BIG, "%u kernel arguments are over the limit of %d",
                         launch->arg_count, CARRIER_MAX_ARGS);
    for (uint32_t i = 0; i < launch->arg_count; i++) {
        const struct kernel_arg *arg = &launch->args[i];

        if (!arg->size || !range_fits(arg->offset, arg->size, CARRIER_MAX_PARAMETER_BYTES))
            return error_set(error, EINVAL, "kernel argument %u is empty or ends past %d bytes", i,
                             CARRIER_MAX_PARAMETER_BYTES);
    }
    return 0;
}

int carrier_write_ptx(const struct launch *launch, char **out, struct error *error)
{
    int status = check_args(launch, error);
    size_t size;

    if (status)
        return status;
    FILE *text = open_memstream(out, &size);
    if (!text)
        return error_no_memory(error);
    fputs(OWN_PTX_HEADER ".visible .entry " CARRIER_NAME "(", text);
    for (uint32_t i = 0; i < launch->arg_count; i++) {
        /* The largest alignment that the offset allows gives the offset again. */
        uint32_t bits = launch->args[i].offset | 8;

        fprintf(text, "%s\n    .param .align %u .b8 arg%u[%u]", i ? "," : "", bits & -bits, i,
                launch->args[i].size);
    }
    fputs(")\n{\n    ret;\n}\n", text);
    bool failed = ferror(text);
    if (fclose(text) || failed || !*out) {
        free(*out);
        return error_no_memory(error);
    }
    return 0;
}
