/* Why a command showed no use of CUDA. */
#pragma once

#include "report/report.h"

/* Adds notes. It does not initialise the driver. */
void silence_explain(struct report *report, const char *command);

/* What keeps LD_PRELOAD from working, such as "statically linked"; or NULL. */
const char *silence_find_preload_obstacle(const char *command);
