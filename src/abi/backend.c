#include "abi/backend.h"

#include <string.h>

int backend_check(enum backend choice, unsigned arch, struct error *error)
{
    if (choice == BACKEND_SASS && arch != SASS_ARCH)
        return error_set(error, ENOTSUP, "the GPU is sm_%u, and --backend sass serves sm_%d only",
                         arch, SASS_ARCH);
    if (arch < PTX_OLDEST_ARCH)
        return error_set(error, ENOTSUP, "the GPU is sm_%u, and warpbee needs sm_%d or newer", arch,
                         PTX_OLDEST_ARCH);
    return 0;
}

const char *backend_name(enum backend backend)
{
    if (backend == BACKEND_BY_GPU)
        return "";
    return backend == BACKEND_SASS ? "sass" : "ptx";
}

int backend_parse(const char *name, enum backend *out, struct error *error)
{
    for (*out = BACKEND_SASS; *out <= BACKEND_PTX; ++*out)
        if (!strcmp(name, backend_name(*out)))
            return 0;
    *out = BACKEND_BY_GPU;
    return error_set(error, EINVAL, "unknown back end '%.40s': choose sass or ptx", name);
}
