/* The driver's functions for launches and tensor maps: X(symbol, handler, variant). */
#pragma once

#include "checker/call.h"

#define LAUNCH_ROWS(X)
