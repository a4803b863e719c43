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
void ptx_source_free(struct ptx_source *source);
