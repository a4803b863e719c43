/* Executable graphs, whose nodes are steps of their own. */
#pragma once

#include "driver/api.h"

struct destination;

void graphs_start(void);

/* These must not have the lock. */

/* A call has been captured from the stream, so its newest node was made at this place. */
void graphs_note_capture(cu_stream stream, unsigned variant, uint32_t place);

/* A replay is many calls. Waits for a while if another thread is making them in this stream. */
void graphs_await_replay(const struct destination *destination);

/* The analysis thread's turn. */
void graphs_tend(void);

/* These need the lock. */
void graphs_forget_stream(cu_stream stream);
void graphs_forget_context(cu_context context);
