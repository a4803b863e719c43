/* Where buffers and maps get the driver's memory. These work in the current context, through the
 * caller's table of the driver, and keep no state: the agent uses them inside traced programs. */
#pragma once

#include "driver/driver.h"

struct device_block {
    cu_address allocation;
    cu_address address; /* begins whole GPU pages that nothing else lies in, as pins need */
};

/* -ENOMEM, with the sizes, if the GPU has no room. */
int block_allocate(const struct driver *driver, size_t bytes, struct device_block *out,
                   struct error *error);
void block_free(const struct driver *driver, cu_address allocation);

/* The flags are the driver's. purpose completes "cannot ...". */
int block_allocate_pinned(const struct driver *driver, size_t bytes, unsigned flags, void **out,
                          const char *purpose, struct error *error);
void block_free_pinned(const struct driver *driver, void *pinned);

int block_pin(const struct driver *driver, void *start, size_t bytes, unsigned flags,
              const char *purpose, struct error *error);
void block_unpin(const struct driver *driver, void *start);
