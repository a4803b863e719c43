/* What the commands that trace a program share. */
#pragma once

#include "cli/probes.h"

/* How many arguments come before the "--" and the traced command. Without those two it says so, and
 * gives 0. */
int tracing_count_own_arguments(int argc, char **argv, const char *usage);

/* Makes the trace, and has the commands that this process starts join it with the library, which is
 * one of install.h's. */
int tracing_prepare(const struct attached_probes *probes, const char *library, struct trace **out,
                    struct error *error);
