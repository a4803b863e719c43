/* The calling thread's frames in CPython. */
#pragma once

#include <stdint.h>

/* Looks for an interpreter among the process's global symbols. */
void python_frames_start(void);

/* Gives numbers of script_lines.h, the innermost first, and how many. It only reads, so it needs no
 * GIL and is safe in a signal handler. */
unsigned python_frames_take(uint32_t *out, unsigned room);
