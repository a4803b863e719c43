/* What a stub has done to the kernel's registers and predicates, followed one instruction at a
 * time. */
#pragma once

#include "machine/flow.h"

enum { SITE_STATE_STACK_WORDS = 512 };

/* Each place holds a token for what the kernel had in some cell, or for something else. */
struct site_state {
    uint16_t cells[CELL_COUNT],
        stack[SITE_STATE_STACK_WORDS + 1]; /* the last stands for any other */
};

/* The original. Set the flow, and leave the rest zero. */
struct site_kernel {
    struct flow flow;
    bool *
        has_value[CELL_COUNT]; /* on demand: for each instruction, whether a write may precede it */
};

void site_state_reset(struct site_state *state);
void site_state_step(struct site_state *state, const struct instruction *instruction);

/* Fails if the kernel, going on at index, can read a cell that has lost its value. */
int site_state_check(const struct site_state *state, struct site_kernel *kernel, size_t index);
