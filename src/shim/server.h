/* The shim's thread. It answers `warpbee start`, and keeps events and mapped values moving. */
#pragma once

#include "base/error.h"

int server_start(struct error *error);

/* The loader is exiting: says what it has yet to say. */
void server_finish(void);
