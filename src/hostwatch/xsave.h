/* The registers that Linux saves in a signal's frame, in the layout of the xsave instruction. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { XSAVE_VECTOR_BYTES = 64 };

/* Asks the processor for the layout. Call it before the rest. */
void xsave_start(void);

/* Each returns false if the frame lacks the register. */
bool xsave_read_vector(const void *state, unsigned number, uint8_t out[XSAVE_VECTOR_BYTES]);
bool xsave_read_mask(const void *state, unsigned number, uint64_t *out);
/* Replaces some bits of the rights to protection keys, which the thread gets back on return. */
bool xsave_change_rights(void *state, uint32_t bits, uint32_t values);
