/* Kernels of warpbee's own, with probes in them. */
#pragma once

#include "abi/backend.h"
#include "driver/driver.h"
#include "splice/splice.h"

/* How their PTX begins. It suits every GPU that some back end serves. */
#define OWN_PTX_HEADER ".version 7.8\n.target sm_75\n.address_size 64\n"

struct probed_request {
    const char *ptx;
    const struct splice_probe *probes;
    size_t probe_count;
    enum backend backend;
    /* NULL, or a place that keeps the PTX's cubin from one request to the next. */
    struct bytes *compiled;
};

/* Gives a cubin for the current context. Fails unless every kernel is probed.
 * out must be zeroed; always call spliced_image_free. */
int driver_build_probed(const struct driver *driver, const struct probed_request *request,
                        struct spliced_image *out, struct error *error);
