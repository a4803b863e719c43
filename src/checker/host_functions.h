/* Host functions and stream callbacks. See also host_function_launch in streams.h. */
#pragma once

#include "driver/api.h"

/* Closes the steps of those that never ran, as after a fault. Needs the lock. */
void host_functions_forget_context(cu_context context);
