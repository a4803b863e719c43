/* What one thread's stack may hold. Offsets are those of SPACE_STACK. */
#pragma once

#include "abi/address.h"
#include "base/vec.h"
#include "verify/value.h"

struct cell {
    struct value value; /* a number fits the size; a pointer has size 8 */
    uint16_t offset;
    uint8_t size;
};

struct stack {
    uint64_t written[STACK_BYTES / 64]; /* a bit for each byte */
    VEC(struct cell) cells;             /* sorted and apart; other written bytes hold any number */
};

/* The first byte of the range that may not have been written, or its end. */
uint32_t stack_first_unwritten(const struct stack *stack, uint32_t offset, uint32_t size);

/* The cell that starts at an offset, or NULL. */
struct cell *stack_cell_at(const struct stack *stack, uint32_t offset);

/* The offsets are in bounds. A store at an offset that is not constant writes no byte for sure. */
struct value stack_load(const struct stack *stack, const struct scalar *offset, unsigned size);
struct value stack_load_at(const struct stack *stack, uint32_t offset, unsigned size);
int stack_store(struct stack *stack, const struct scalar *offset, unsigned size,
                const struct value *value);

/* For the bytes [first, end): any number may be there now, and they are written for sure. */
void stack_forget(struct stack *stack, uint32_t first, uint32_t end);
void stack_mark_written(struct stack *stack, uint32_t first, uint32_t end);

/* Forgets the innermost frame. */
void stack_leave_frame(struct stack *stack, unsigned depth);
