#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Makes a thread, as a library of worker threads would. */
__attribute__((visibility("default"))) bool pool_start(pthread_t *out, void *(*run)(void *),
                                                       void *argument);
