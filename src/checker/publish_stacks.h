/* Places as files and offsets, which mean something outside the process. These need the lock. */
#pragma once

#include <stdint.h>

/* Learns which files the newest places lie in, before those can be unloaded. Cheap if there is no
 * new place, or no library has come or gone. */
void publish_stacks_catch_up(void);

/* The number of the place's stack in the shared list; 0 if it has no frames, or there is no room.
 */
uint32_t publish_stack(uint32_t place);
