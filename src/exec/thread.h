/* Runs one thread of a probe on the reference interpreter. It trusts nothing about the program:
 * an access must lie in one live stack frame, one map value, one reserved record or the context,
 * and stack bytes must be written before they are read. */
#pragma once

#include "abi/launch.h"
#include "abi/map.h"
#include "abi/probe.h"
#include "bpf/interpret.h"

/* Sees the depth, pc, call sites and registers before each instruction. see may be NULL. */
struct thread_observer {
    void (*see)(void *context, const struct warp *warp, unsigned lane,
                const struct ebpf_state *state);
    void *context;
};

struct thread_runner {
    struct ebpf_code code;      /* from ebpf_code_decode */
    const struct map_set *maps; /* laid out */
    uint8_t *values;            /* the maps' primary_bytes */
    uint8_t *rings;             /* their ring_bytes */
    uint64_t step_limit;
    struct thread_observer observer;
    const struct probe *probe; /* needed only at a site */
};

/* out gets the last state, also after a fault. */
int thread_run(const struct thread_runner *runner, const struct warp *warp, unsigned lane,
               struct ebpf_state *out, struct error *error);
