/* Narrows down which site changes a kernel's result. WARPBEE_SITES holds words, with commas
 * between: a range of byte offsets in hex such as 100-2f0, outside which no site is probed; "save",
 * to treat every register as live; "drain", to treat every one as in flight; "call", to copy no
 * large probe; "single", to make no twins; and "split", to send every other warp to its twin. */
#pragma once

#include "sass/analysis.h"

struct bisection {
    uint32_t first, last;
    bool saves, drains, calls, is_single, splits;
};

int bisection_read(struct bisection *out, struct error *error);

/* Changes an analysed site as the words ask. */
void bisection_apply(const struct bisection *bisection, struct sass_found_site *site);
