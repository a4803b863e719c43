/* The driver's functions for copies and memsets: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

#define COPY_ROWS(X)
