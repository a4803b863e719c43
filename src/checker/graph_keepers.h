/* The driver keeps a graph's user objects until its launches have ended, but does not know a replay
 * for one. So a clone of the graph, its keeper, holds them as long. A keeper may be NULL. */
#pragma once

#include "driver/api.h"

/* There is none unless the program has given any graph a user object. */
cu_result keeper_make(cu_graph graph, cu_graph *keeper);

/* Destroys it once the event's record is complete. With an event, its context is current. */
void keeper_release(cu_graph keeper, cu_event ended);

/* Has the analysis thread destroy it. May have the lock. */
void keeper_abandon(cu_graph keeper);
