/* Serves the requests that wait in a context's mailboxes. Both need the snapshot lock. */
#pragma once

#include "agent/contexts.h"

/* Needs the context current. */
void mail_serve(struct context *context);

/* Tells the clients that the last snapshot is all there is. */
void mail_turn_away(struct context *context);
