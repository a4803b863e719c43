/* A static check of the stalls and barriers in sm_90 machine code, over every path. Link
 * wb_machine. Each function returns 0, or -EINVAL with the first fault and its byte offset, or
 * -EILSEQ for an instruction that the model does not know, or -ENOMEM. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "machine/text.h"

/* Checks a whole function, which starts with nothing in flight. */
int hazards_check(struct machine_text text, struct error *error);

/* The same, where the marked instructions use predicates for their own ends and then restore them.
 */
int hazards_check_with_borrowers(struct machine_text text, const bool *is_borrower,
                                 struct error *error);

/* Checks a function against its spliced form: stubs appended, and instruction 0 and each EXIT
 * replaced by a branch (either kind of site may be left alone). The original may hold any
 * instruction; the stubs, only known ones.
 *  - Nothing else changed, but for reuse flags just before a site, which must be clear, and a
 *    read barrier for a surface store that had none.
 *  - A branch keeps the guard, second predicate, wait mask and stall of the EXIT it displaced.
 *  - The entry stub runs the displaced instruction, leaves its result alone, and returns to
 *    instruction 1 with nothing else in flight.
 *  - An exit stub drains whatever the kernel may have in flight before it touches a register.
 *    If no barrier covers instruction 0, it uses that result only by loading it again.
 *  - Stubs pass hazards_check's rules and use no uniform register, convergence barrier or block
 *    barrier, and no register at or past register_count - 2. */
int hazards_check_splice(struct machine_text original, struct machine_text spliced,
                         unsigned register_count, struct error *error);
