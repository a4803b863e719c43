/* From sites to source lines. */
#pragma once

#include "splice/cubin.h"
#include "splice/splice.h"

enum { LINES_MAX_PATH_BYTES = 4096 }; /* a longer path is cut */

/* Copies what the cubin knows of lines, for later; *out is NULL if that is nothing. for_ptx: the
 * sites are in the PTX that it was made from. */
int image_lines_copy(const struct cubin *cubin, bool for_ptx, struct image_lines **out,
                     struct error *error);
void image_lines_free(struct image_lines *lines);

/* One source for each of the function's sites: those that it came with, or else from the image's
 * lines, in the arena. *out is NULL if there are neither. Not thread-safe for one image. */
int spliced_function_sources(const struct spliced_image *image,
                             const struct spliced_function *function, struct arena *arena,
                             const struct site_source **out, struct error *error);
