/* Executable graphs, whose nodes are steps of their own. */
#pragma once

#include "driver/api.h"

void graphs_start(void);

/* A call has been captured from the stream, so its newest node was made at this place. Must not
 * have the lock. */
void graphs_note_capture(cu_stream stream, unsigned variant, uint32_t place);

/* Needs the lock. */
void graphs_forget_context(cu_context context);
