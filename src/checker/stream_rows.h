/* The driver's functions for streams, events, contexts and host functions: X(symbol, handler,
 * variant). */
#pragma once

#include "checker/call.h"

#define STREAM_ROWS(X)
