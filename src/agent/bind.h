/* Binding: before a kernel first runs in a context, its module's slots there get the address of
 * the maps and the kernel's id. */
#pragma once

#include <stdbool.h>

#include "driver/api.h"

/* Binds the kernel, or lists it with the reason why it is not probed. False if the driver does not
 * know the handles. Sets markers to their number if its launches need any. Needs agent.lock, and
 * releases it at times. */
bool bind_kernel(void *handle, cu_context context, uint32_t *markers);
