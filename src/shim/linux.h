/* Programs for the Linux kernel itself. They may use arrays of type 1504, which then become Linux's
 * own, and constants. Each call gives a descriptor or 0, or a negative errno. */
#pragma once

#include "shim/target.h"

int linux_load(const struct served_program *program, struct error *error);

/* Loads it and attaches it to one of Linux's perf events. */
int linux_attach(int event, const struct served_program *program, struct error *error);

/* Returns the event, which holds the attachment. */
int linux_attach_kprobe(const struct target *target, const struct served_program *program,
                        struct error *error);

/* Explains that Linux would not do this for the program, and yields the status. */
int linux_blame(const struct served_program *program, const char *deed, int status,
                struct error *error);
