/* The calling thread's native stack. Nothing here locks or allocates. */
#pragma once

#include <stdint.h>

/* Loads the unwinder. */
void unwind_start(void);

/* Gives the return addresses above a point in the stack, the innermost first, and their number.
 * The instruction is the one that runs there, or that a signal interrupted. */
unsigned unwind_from(uint64_t instruction, uint64_t stack_pointer, uint64_t *out, unsigned room);
