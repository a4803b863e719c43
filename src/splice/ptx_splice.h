/* Puts probes into the kernels of a PTX module: text in, text out. */
#pragma once

#include "splice/cubin.h"
#include "splice/splice.h"

enum { PTX_SPLICE_MAX_ADDED_BYTES = 64 << 20 /* of text, in one module */ };

/* As splicer_rewrite, for any architecture. A NUL or size ends the text. out->cubin is PTX text
 * with a NUL after it, which its size counts. What only ptxas decides is left 0: the added
 * registers and local bytes.
 *
 * compiled is the same module's cubin for this GPU, or NULL. It gives the kernels' registers and
 * local bytes, and so the registers that keep their occupancy.
 * Without it, a kernel that states no bounds is held to 64, which lets any block launch. */
int splicer_rewrite_ptx(struct splicer *splicer, const char *text, size_t size,
                        const struct cubin *compiled, struct spliced_image *out,
                        struct error *error);

/* The PTX that a cubin was made from, as Triton's and those built with -lineinfo or -G carry it,
 * with a NUL after it that is not counted. Fails with -ENOENT if there is none. */
int cubin_carried_ptx(const struct cubin *cubin, struct bytes *out, struct error *error);
