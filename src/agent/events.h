/* Moves one context's events from its rings into the queues. All calls but events_close need the
 * context current, and calls for one context must not overlap. All accept NULL. */
#pragma once

#include "driver/driver.h"

struct context_events;

/* rings is where the context's ring memory starts. Gives NULL if no probe on the GPU has a ring. */
int events_open(cu_address rings, struct context_events **out, struct error *error);

/* In how many ms events_pump wants to be called: 0 in a flood, a few otherwise, and
 * UINT_MAX for NULL. Does not need the context. */
unsigned events_due_in_ms(const struct context_events *events);

/* One round, of a few ms at most. Does nothing before it is due. */
void events_pump(struct context_events *events);

/* After the wait for the last kernels: hands over what is left, and counts as dropped what finds
 * no room. Takes up to EVENTS_FINISH_MS. Pumping may go on afterwards. */
void events_finish(struct context_events *events);

enum { EVENTS_FINISH_MS = 5000 };

/* Once the context has ended, and has taken the stream and the pinned memory with it. */
void events_close(struct context_events *events);
