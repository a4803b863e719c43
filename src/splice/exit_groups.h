/* Finds the kernels whose threads may end in code that they share. */
#pragma once

#include "splice/module.h"

/* Sets each function's exit_group from the direct calls, which it extends and reorders.
 * A call through a pointer is taken to reach every device function whose address is taken. */
int exit_groups_find(struct module *module, call_list *calls, struct error *error);
