/* The thread that judges footprints and host accesses while the program goes on. */
#pragma once

#include "base/error.h"

int analysis_start(struct error *error);

/* Once the last snapshots have been asked for, waits for the thread to leave the driver. */
void analysis_await_driver(void);
