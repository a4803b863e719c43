/* The driver's functions for allocations and pointer queries: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

#define MEMORY_ROWS(X)
