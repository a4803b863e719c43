/* Reads memory that may be gone. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* The word at an address, or 0 if that faults. */
uint64_t hostwatch_peek(uint64_t address);
/* Unless hostwatch_start has succeeded, a peek is a plain load. */
bool hostwatch_peek_is_safe(void);

/* For the signal handler. If the fault is a peek's, makes that give 0. */
bool peek_recover(const siginfo_t *info, ucontext_t *context);
