/* The thread that judges footprints and host accesses while the program goes on. */
#pragma once

#include "base/error.h"

int analysis_start(struct error *error);
