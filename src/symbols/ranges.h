/* Finds what holds an address. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct code_range {
    uint64_t start, end;
    uint64_t item; /* the caller's */
};

/* Zeroed, it is empty. */
struct code_ranges {
    VEC(struct code_range) list;
    bool is_sorted;
};

/* Leaves out an empty range, and one at 0, where the linker puts code that it has dropped. Without
 * memory the range stays unknown. */
void code_ranges_add(struct code_ranges *ranges, struct code_range range);

/* NULL if none does. Of equal ranges, the one with the highest item. */
const struct code_range *code_ranges_find(struct code_ranges *ranges, uint64_t address);
