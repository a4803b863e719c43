/* What host threads touched in watched memory, on its way from a signal handler to the engine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct host_access {
    uint64_t address, size;
    uint32_t place;
    bool writes, is_atomic;
};

/* Logs an access of the calling thread. Bytes outside every allocation that the host can reach are
 * left out later. Safe in a signal handler. */
void host_log_add(struct host_access access);

/* A thread has ended, so the next drain has work. Safe without the lock. */
void host_log_note_end(void);

/* Reports all threads' accesses to the engine. checker_lock does this. */
void host_log_drain(void);
