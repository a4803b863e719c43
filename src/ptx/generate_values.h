/* Where each value of a program gets its first content.
 *
 * A write under a predicate keeps the old content in other lanes, and a jump may skip it. To ptxas
 * such a register is live from the start of the kernel, and through all of the kernel's loops,
 * unless every lane has written it before. */
#pragma once

#include "ir/ir.h"

struct ptx_value {
    uint32_t first, last; /* the instructions that mention it */
    uint32_t next_cleared;
    bool mentioned, read_first;
    bool cleared; /* ahead of its first write */
    /* Its first write needs a guard: lanes that have left a loop keep what they left with. */
    bool keeps_lanes;
};

struct ptx_values {
    struct ptx_value *values;
    uint32_t *cleared_before; /* by instruction: a list through next_cleared */
};

/* False if memory runs out. Always call ptx_values_free. */
bool ptx_values_survey(const struct ir_program *program, struct ptx_values *out);
void ptx_values_free(struct ptx_values *values);
