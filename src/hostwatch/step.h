/* The signal handler: it lets a thread that faults on a watched page run one instruction. */
#pragma once

#include "hostwatch/hostwatch.h"

extern void (*step_observer)(const struct hostwatch_fault *fault);

/* For SIGSEGV and SIGTRAP, with the asynchronous signals blocked. */
void step_handle(int number, siginfo_t *info, void *context);

bool step_can_come_from_watch(const siginfo_t *info);

/* Whether the calling thread has begun a step that no trap has ended. */
bool step_is_pending(void);
