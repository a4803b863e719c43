/* Runs the traced command as if warpbee were not between it and the shell. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum { STATUS_OWN_FAILURE = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

/* Call it first. Mends what warpbee cannot work with, an ignored SIGCHLD and closed standard
 * descriptors, in a way that the command does not inherit. */
void child_note_inheritance(void);

/* Starts the command, passes signals on and waits. Returns 0 and the wait status, or one of the
 * statuses above. Signals stay blocked afterwards. */
int child_run(char **argv, int *wait_status, struct error *error);

/* After child_run: lets in the signals that ask a process to end, but not those that came while the
 * command ran. The first of each kind only sets *hurry, unless that is NULL. */
void child_allow_interrupts(_Atomic bool *hurry);

/* Replaces this process with the command. Returns one of the statuses above if it cannot. */
int child_become(char **argv, struct error *error);

/* The status that a shell would give. If Ctrl-C ended the command, it ends this process too, since
 * that is how a shell knows to stop its script. */
int child_pass_status(int wait_status);
