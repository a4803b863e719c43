/* The driver's allocations under a range of GPU memory, by which a later check tells whether the
 * range is still the same memory. Only virtual memory has more than one. */
#pragma once

#include "base/vec.h"
#include "buffer/gpu.h"

struct extent_piece {
    uint8_t *base;
    size_t size;
    uint64_t id;
};

struct extent {
    VEC(struct extent_piece) pieces; /* without gaps */
};

/* Needs a visit. -ERANGE if the range leaves its allocation. Free the pieces in any case. */
int extent_find(struct extent *extent, const uint8_t *start, size_t size, struct error *error);

/* Whether the pieces that the range touches are still there. Needs no visit. */
bool extent_is_current(const struct extent *extent, const uint8_t *start, size_t size);

/* Widens a range to whole pages. False, with no change, if those leave the extent. */
bool extent_widen(const struct extent *extent, size_t page, uint8_t **start, size_t *size);
