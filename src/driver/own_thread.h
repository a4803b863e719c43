/* Threads that warpbee adds to a process. They take none of its signals, and a fork waits until
 * they rest: the child would inherit their locks, and not every allocator guards against that. */
#pragma once

#include <pthread.h>

/* Returns 0 or an errno value. The thread starts at rest. */
int own_thread_start(pthread_t *out, const char *name, void *(*run)(void *), void *argument);

/* Around all that may allocate or lock. The thread and a fork wait 2 s for each other at most. */
void own_thread_work(void);
void own_thread_rest(void);
