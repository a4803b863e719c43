/* A static check of the stubs at sites in the middle of a function. Returns as hazards.h says. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "machine/text.h"

struct site_limits {
    unsigned register_count;
    uint32_t stack_bytes; /* below the stack pointer */
};

/* Checks a kernel against its spliced form, which has no entry or exit probes.
 *  - Nothing changed but reuse flags, and instructions that became plain branches to stubs. Such a
 *    branch waits as its instruction did, and no operand is kept for reuse across it.
 *  - A stub runs the displaced instruction with its stall and barriers, a branch with its target,
 *    and returns to the next instruction.
 *  - What a stub overwrites and does not restore, the kernel never reads before writing it again.
 *  - Stubs write no uniform register, use no convergence or block barrier, and keep to the limits.
 *  - The spliced kernel as a whole passes hazards_check, so no stub meets anything in flight. */
int hazards_check_sites(struct machine_text original, struct machine_text spliced,
                        struct site_limits limits, struct error *error);
