/* Places in the host's code: call stacks without warpbee's own frames, each kept once. Nothing here
 * locks or allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { PLACE_FRAMES = 32, PLACE_SCRIPT_FRAMES = 64, MAX_PLACES = 1 << 16, PLACE_UNKNOWN = 0 };

struct place {
    uint32_t depth, script_depth;
    /* Innermost first. Each lies within its instruction: a call, or the access itself. */
    uint64_t addresses[PLACE_FRAMES];
    uint32_t script_lines[PLACE_SCRIPT_FRAMES]; /* innermost first; see script_lines.h */
};

/* Loads the unwinder, and looks for Python. */
void places_start(void);

/* Where the program called into warpbee. */
uint32_t place_of_call(void);
/* From a signal handler, for the instruction that it interrupted. */
uint32_t place_of_fault(uint64_t instruction, uint64_t stack_pointer);

/* PLACE_UNKNOWN has no frames. */
const struct place *place_get(uint32_t place);

/* Whether some place has lost frames for want of room. */
bool places_overflowed(void);

/* Places are numbered in the order in which they are made, and all are below this. */
uint32_t places_count(void);
