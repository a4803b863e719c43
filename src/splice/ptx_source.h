/* The PTX that may stand in for what a GPU would run of an image. */
#pragma once

#include "splice/image.h"
#include "splice/splice.h"

struct ptx_source {
    struct bytes text;  /* a NUL follows, and is not counted */
    struct bytes cubin; /* what the GPU would run; empty if it would compile the text */
};

/* If the image has a cubin for the GPU, only the PTX that it was made from will do: that for
 * another architecture comes from other branches of the source. Fails with -ENOTSUP and a reason
 * if there is none. Always call ptx_source_free. */
int ptx_source_select(const struct image *image, unsigned arch, bool ignores_cubins,
                      struct ptx_source *out, struct error *error);

/* Triton names the version of the ptxas that it brings along, whatever it uses of it, and an older
 * driver would refuse that. cuda_version is the driver's: 13000 for 13.0. */
void ptx_source_suit_driver(struct ptx_source *source, unsigned cuda_version);

/* A template may be in several inputs of a link. This makes the text's copies the ones kept. */
int ptx_source_make_strong(struct ptx_source *source, struct error *error);

void ptx_source_free(struct ptx_source *source);
