/* Runs the programs in .debug_line. Each step reads at least a byte, so none runs for long. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "splice/unaligned.h"

struct line_file {
    const char *directory, *name; /* in the section; the directory may be "" */
};

/* A header, and the program after it. Positions count from the start of the section. */
struct line_unit {
    const uint8_t *section;
    size_t program, end;
    uint8_t address_step, line_range, opcode_base;
    int8_t line_base;
    const uint8_t *operand_counts; /* of the opcodes from 1 */
    VEC(struct line_file) files;   /* numbered from 1 */
};

int line_unit_read(const uint8_t *section, size_t size, size_t at, struct line_unit *out,
                   struct error *error);
void line_unit_free(struct line_unit *unit);

/* A row holds from its address to the next row's. */
struct line_row {
    size_t anchor;    /* where the last address was stated, and so its relocation applies; or 0 */
    uint64_t address; /* counted from that one */
    uint32_t file, line;
    uint32_t caller; /* the row of the call that was inlined, from 1 within the sequence; or 0 */
    bool ends_sequence;
};

#define LINE_SEQUENCE_START ((struct line_row){.file = 1, .line = 1})

/* Changes the row into the next, from the program at *at. Fails with -EINVAL if there is none. */
int line_row_next(const struct line_unit *unit, size_t *at, struct line_row *row,
                  struct error *error);
