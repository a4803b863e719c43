/* The memory of a module's __managed__ variables. A library is loaded without a context and
 * outlives it, so a store is our own mapping, and is registered again whenever that is needed.
 * Nothing here may have the checker's lock. */
#pragma once

#include "driver/api.h"

/* Zeroed pages, or NULL if a GPU could not reach them at the host's address. */
uint8_t *store_open(uint64_t size);
/* NULL is allowed. */
void store_close(uint8_t *data);

/* Registers the stores that wait for a context, if one is current. Cheap if none does. */
void stores_register(void);
void stores_forget_context(cu_context context);
