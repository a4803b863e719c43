/* A thread's logged accesses, as a step of the engine. */
#pragma once

#include "checker/host_log.h"
#include "checker/threads.h"

/* The accesses were made with one clock, which is the thread's timeline now. Sorts them. Needs the
 * lock. */
void host_steps_report(struct host_thread *thread, struct host_access *accesses, size_t count);
