/* What the scenarios share. Each runs as `stream_orders NAME flawed` or `stream_orders NAME sound`.
 */
#pragma once

#include "agent/program.h"
#include "race_calls/rules.h"

enum { BYTES = 64 };

extern CUcontext primary;
extern CUstream one, other; /* non-blocking */
extern CUevent event;
extern CUdeviceptr data, spare;
extern uint8_t *pinned;

#define DECLARE(name, finding, unchecked) void name(bool sound);
RULES(DECLARE)

/* These conflict, in `data`. */
void produce(CUstream stream);
void consume(CUstream stream);

CUstream new_stream(unsigned flags);
CUdeviceptr new_memory(void);

/* Until release_stream, which gives no edge, a query of the stream fails. */
void stall_stream(CUstream stream);
void release_stream(void);

/* During the next call of that function of the driver, another thread runs the action. Nothing
 * orders it with the calling one. */
void interpose(const char *function, void (*action)(void));
