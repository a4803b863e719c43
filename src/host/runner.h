/* Runs verified host probes on the reference interpreter, in any number of threads at once.
 * A run allocates nothing, and checks every address that the probe uses. */
#pragma once

#include "abi/hash.h"
#include "bpf/interpret.h"
#include "host/call.h"

enum { HOST_MAX_PROBES = 64 };

/* A map, as far as host probes can use it. */
struct host_map {
    const struct map *map;
    uint8_t *values; /* NULL for a ring, and for a map that is on the device */
    struct hash_view hash;
    struct event_producer *producer;
    /* Reserved records wait here until they are submitted: 64, with a bit for each that is taken.
     */
    uint8_t *records;
    uint32_t record_bytes;
    _Atomic uint64_t records_taken;
};

/* The caller sets the first four, which must outlive it. */
struct host_runner {
    const struct driver *driver;
    const struct map_set *maps;
    uint8_t *host;   /* map memory's host range */
    uint8_t *queues; /* see trace/events.h */

    struct ebpf_code *code; /* by probe */
    struct host_map *host_maps;
    uint32_t pid;
};

/* What it allocates is in the arena, or goes with host_runner_close. */
int host_runner_load(struct host_runner *runner, const struct probe *probes, size_t count,
                     struct arena *arena, struct error *error);
void host_runner_close(struct host_runner *runner);

/* Whether a probe has a call of this helper. */
bool host_runner_calls(const struct host_runner *runner, size_t probe, uint32_t helper);

struct host_input {
    const struct host_event *event;
    const void *context; /* what r1 points to */
    uint32_t context_bytes;
};

/* Fails only if the probe does what the verifier rules out. May change errno. */
int host_runner_run(const struct host_runner *runner, size_t probe, const struct host_input *input,
                    struct error *error);
