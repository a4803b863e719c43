/* A cubin's line table: .debug_line of DWARF 2 to 4, with NVIDIA's opcode for inlined calls.
 * 64-bit DWARF and files that the line program defines are not supported. */
#pragma once

#include "splice/cubin.h"
#include "splice/splice.h"

enum { LINES_MAX_PATH_BYTES = 4096 }; /* a longer path is cut */

/* Copies the table, which is not looked into until it is needed. *out is NULL if there is none. */
int line_table_copy(const struct cubin *cubin, struct line_table **out, struct error *error);
void line_table_free(struct line_table *table);

/* One source for each of the function's sites: those that it came with, or else from the image's
 * line table, in the arena. *out is NULL if there are neither. Not thread-safe for one image. */
int spliced_function_sources(const struct spliced_image *image,
                             const struct spliced_function *function, struct arena *arena,
                             const struct site_source **out, struct error *error);
