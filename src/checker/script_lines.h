/* Lines of scripts, with copies of their names. Nothing here locks or allocates. */
#pragma once

#include "abi/race_shared.h"

/* The number of a line with that much zeroed text, or 0 if there is no room. It is below
 * MEMO_LIMIT. */
uint32_t script_line_new(uint32_t line, size_t text_size);
struct shared_race_line *script_line_get(uint32_t number);

/* Whether there ever was no room. */
bool script_lines_overflowed(void);
