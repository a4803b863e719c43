/* Attributes that name instructions, which must follow them into their stubs. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

/* Byte offsets. */
struct move {
    uint32_t from, to;
};

typedef VEC(struct move) move_list; /* in order of from */

/* Updates a function's attributes in place. */
void code_offsets_follow(uint8_t *records, size_t size, const move_list *moves);
