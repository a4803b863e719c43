/* What is known of each kernel that is launched. A record lasts as long as the process. */
#pragma once

#include "base/vec.h"
#include "driver/api.h"

enum { MAX_PARAMETER_BYTES = 32768 };

struct parameter_place {
    uint32_t offset, size;
};

struct example_site {
    uint32_t form, site;
};

struct launched_kernel {
    uint32_t id; /* in the trace's list; 0 if it is not probed */
    bool has_sites;
    uint64_t digest;
    char *name;
    char *gap; /* what goes unchecked in each launch, or NULL */
    VEC(struct parameter_place) parameters;
    uint32_t parameter_bytes;
    VEC(struct example_site) examples; /* for whoever pumps; sorted */
};

/* Binds it first, if need be. NULL if the driver does not know it, or there is no room. Must not
 * have the lock. */
struct launched_kernel *launched_kernel_find(cu_function function, cu_stream stream);

/* The site that stands for a form of access in every launch: the first one that was offered. */
uint32_t launched_kernel_example(struct launched_kernel *kernel, uint32_t form, uint32_t offered);
