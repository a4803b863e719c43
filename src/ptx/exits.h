/* Where a function ends its thread.
 *
 * Compilers turn an early return into a branch to one last ret, and ptxas turns it back. With a
 * probe at that ret it could not, and early lanes would wait there for the others, which may be
 * waiting for them at a barrier. So such a branch is an exit of its own. */
#pragma once

#include "ptx/walk.h"

/* Fills an empty table with the labels after which the thread only ends. False without memory. */
bool ptx_find_last_labels(const struct ptx_module *module, const struct ptx_function *function,
                          struct ptx_names *out);

/* Whether the lanes that run the instruction end. */
bool ptx_ends_thread(const struct ptx_function *function, const struct ptx_instruction *instruction,
                     const struct ptx_names *last_labels);

/* Whether no lane goes on to the next statement. */
bool ptx_never_continues(const struct ptx_instruction *instruction);
