/* The driver's functions for graphs: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

#define GRAPH_ROWS(X)
