/* A race often ends in a failed assertion or a crash, before the kernel's footprint has arrived. */
#pragma once

/* Waits, as an exit does, until the work so far has been judged. Safe in a signal handler. */
void crashes_settle(void);
