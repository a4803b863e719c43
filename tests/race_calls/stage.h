/* What the scenarios share. Each runs as `stream_orders NAME flawed` or `stream_orders NAME sound`.
 */
#pragma once

#include <sched.h>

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

/* These conflict. As macros they give each scenario its own lines, and so its own finding. */
#define produce(stream) CHECK(cuMemsetD8Async(data, 1, BYTES, stream))
#define consume(stream) CHECK(cuMemcpyAsync(spare, data, BYTES, stream))

CUstream new_stream(unsigned flags);
CUdeviceptr new_memory(void);

/* Repeats a query while it says that the work is not ready. */
#define POLL(query)                                          \
    for (CUresult polled; (polled = (query)); sched_yield()) \
    EXPECT(polled == CUDA_ERROR_NOT_READY)

/* Until release_stream, which gives no edge, a query of the stream fails. */
void stall_stream(CUstream stream);
void release_stream(void);

/* During the next call of that function of the driver, another thread runs the action. Nothing
 * orders it with the calling one. */
void interpose(const char *function, void (*action)(void));
