/* nvdisasm's listing of a cubin with life ranges (-c -plr -lrm narrow). */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/vec.h"
#include "sass/set.h"

struct listed_insn {
    char text[160]; /* without the semicolon; empty if nothing leads there */
    struct sass_set read, written, live_before;
};

struct listing {
    FILE *file;
    char *line;
    size_t line_size;
    bool holds_line; /* the next section's heading */
    char *section;
    VEC(struct listed_insn) insns;
};

/* Reads the next text section. After the last, frees all but the file and returns false. */
bool listing_next(struct listing *listing);
