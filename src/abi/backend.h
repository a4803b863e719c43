/* The two ways that probes get into a kernel, and which GPUs each serves. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum backend {
    BACKEND_BY_GPU, /* machine code where that serves, else PTX */
    BACKEND_SASS,
    BACKEND_PTX,
};

/* 90 stands for sm_90. Only that one has run on hardware. */
enum { SASS_ARCH = 90, PTX_OLDEST_ARCH = 75 };

static inline enum backend backend_for(enum backend choice, unsigned arch)
{
    if (choice != BACKEND_BY_GPU)
        return choice;
    return arch == SASS_ARCH ? BACKEND_SASS : BACKEND_PTX;
}

/* Fails with -ENOTSUP and the reason if the choice does not serve such a GPU. */
int backend_check(enum backend choice, unsigned arch, struct error *error);

/* "sass" or "ptx"; "" for BACKEND_BY_GPU. */
const char *backend_name(enum backend backend);
int backend_parse(const char *name, enum backend *out, struct error *error);
