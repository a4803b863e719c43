/* Tells the loader's user of unprobed kernels, unmatched names and losses, on stderr. */
#pragma once

#include "shim/meeting.h"

/* While a command runs, trouble is told at growing intervals: a server may never end, and a signal
 * may end the loader first. */
void news_begin(void);
void news_tend(void);

/* A command or the loader is ending. The reply gets as many of the lines as fit. */
void news_conclude(struct meeting_reply *reply);
