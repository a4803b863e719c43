/* Takes the events out of a trace's queues: into libbpf's buffers, to bpftime's poll function, and
 * text to the loader's stdout. */
#pragma once

#include "shim/probes.h"
#include "trace/access.h"

/* Both must last until rings_disconnect, which keeps what the loader has yet to read. */
int rings_connect(const struct served_set *set, struct trace_access *access, struct error *error);
void rings_disconnect(void);

/* Moves what can be moved. True if there was anything, so that more may follow. */
bool rings_pump(void);

typedef void ring_callback(const void *data, uint64_t size, void *context);

/* For a MAP_GPU_RING. It takes the shim's lock itself, and calls back without it. */
int rings_poll(int fd, void *context, ring_callback *callback, struct error *error);
