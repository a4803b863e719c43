/* The program's events. See also events_get in streams.h. These need the lock. */
#pragma once

#include "checker/streams.h"

/* Adds the event's current record to the clock. */
void events_snapshot(cu_event event, struct race_clock *awaited);

void events_forget_context(cu_context context);

/* See streams_amend. */
void events_amend(const struct race_step *point, const struct race_clock *earlier);
