/* A line table of a cubin: DWARF 2 to 4, with NVIDIA's opcode for inlined calls.
 * 64-bit DWARF and files that the line program defines are not supported. */
#pragma once

#include "base/file.h"
#include "splice/cubin.h"
#include "splice/line_program.h"

struct line_table;

/* Copies the section, which is not looked into until it is needed. *out is NULL if there is none.
 */
int line_table_copy(const struct cubin *cubin, const char *name, struct line_table **out,
                    struct error *error);
void line_table_free(struct line_table *table);

struct line_place {
    const struct line_file *file; /* or NULL; it lasts as long as the table */
    uint32_t line;                /* or 0 */
};

/* Bytes of code that come from one line. */
struct line_span {
    uint32_t section;
    uint64_t start, end;
    struct line_place innermost, outermost;
};

typedef VEC(struct line_span) line_spans;

/* Replaces the spans by those of a section, or for 0 of all, in no order. */
int line_table_read(struct line_table *table, uint32_t section, line_spans *spans,
                    struct error *error);
