/* Protection keys: a page carries a key, and each thread has its own rights to it. */
#pragma once

#include "hostwatch/hostwatch.h"

/* False if the processor or the kernel has no keys to give. */
bool keys_allocate(void);
void keys_free(void);

int keys_for(enum hostwatch_level level);

/* Opens the calling thread's way through them, and gives its rights from before. */
uint32_t keys_open(void);
void keys_restore(uint32_t rights);

/* The same for the thread that a signal interrupted; see xsave.h. */
bool keys_set_saved(void *state, bool open);
