/* From the image that the application gives to the one that the driver gets. */
#pragma once

#include "agent/devices.h"
#include "agent/modules.h"
#include "splice/image.h"

struct rewrite {
    struct image image;
    const struct jit_options *jit;
    struct gpu_kinds gpus; /* that may run it; at least one */
    unsigned current_arch; /* of the current context's GPU, if that can be probed; else 0 */

    unsigned arch;       /* what it is compiled for */
    bool in_context;     /* the current context is on such a GPU */
    bool portable;       /* the result must also serve others */
    const char *path;    /* how the code was got, for the log */
    struct bytes probed; /* the result */
    void *for_layer;     /* see cubin_spliced in agent/layer.h */
};

/* Describes the image's kernels in module. Fails with the reason if it is to run as it is. */
int rewrite_image(struct rewrite *rewrite, struct loaded_module *module, struct error *error);
