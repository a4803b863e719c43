/* The CUDA calls that host probes run at, and what they see of them. */
#pragma once

#include <stdint.h>

#include "abi/probe.h"
#include "base/error.h"

/* What r1 points to in a host/... probe. Read-only; what a call lacks is 0. */
struct host_context {
    uint64_t kernel_id; /* of a launch */
    uint64_t stream;
    uint64_t bytes;   /* copied or allocated; of a launch, its dynamic shared memory */
    uint64_t address; /* a copy's destination; what was allocated or is freed */
    uint64_t source;  /* of a copy */
    uint32_t grid[3], block[3];
    uint32_t kind;     /* which copy, allocation or wait: the numbers are in warpbee/probe.h */
    uint32_t captured; /* 1 if the call goes into a graph, and does not run now */
};

/* Linux's struct pt_regs on x86-64. */
enum { UPROBE_CONTEXT_BYTES = 21 * 8 };

/* The value for probe.host_call. For PROBE_HOST, name is "launch", "memcpy", "alloc" or "sync";
 * else it is a function's symbol, mangled or not. The error says what can be probed instead. */
int host_call_find(enum probe_kind kind, const char *name, uint32_t *out, struct error *error);
