/* One run of a host probe: what its memory and its helpers share. */
#pragma once

#include "abi/address.h"
#include "host/runner.h"

enum { RUN_MAX_RECORDS = 4, RUN_RECORD_SHIFT = 24 };

/* Record n is at n << RUN_RECORD_SHIFT in SPACE_RINGS. */
struct run_record {
    struct host_map *ring; /* NULL if it is not held */
    uint32_t slot, size;
};

struct run {
    const struct host_runner *runner;
    const struct host_input *input;
    struct ebpf_state *state;
    struct error *error; /* of the helper that is running */
    uint64_t pinned;     /* hash maps */
    uint32_t pins[MAX_MAPS];
    struct run_record records[RUN_MAX_RECORDS];
    _Alignas(8) uint8_t stack[STACK_BYTES];
};

/* The bytes at an address, and in *room how many there are to the end of their frame, value or
 * record. NULL if the probe may not use them so. */
uint8_t *run_locate(struct run *run, uint64_t address, enum ebpf_access access, uint32_t *room);

/* The same for a given size, with an error. Any address will do for no bytes. */
int run_memory(struct run *run, uint64_t address, uint64_t size, enum ebpf_access access,
               uint8_t **out, struct error *error);

/* The map that a handle names. */
int run_map(struct run *run, uint64_t handle, struct host_map **out);

static inline uint8_t *run_record_bytes(const struct run_record *record)
{
    return record->ring->records + (size_t)record->slot * record->ring->record_bytes;
}

/* Each reads r1 to r5 and gives r0, or fails with run->error. */
int run_map_helper(struct run *run, uint64_t id, uint64_t *result);
int run_ring_helper(struct run *run, uint64_t id, uint64_t *result);
int run_print_helper(struct run *run, uint64_t id, uint64_t *result);
int run_process_helper(struct run *run, uint64_t id, uint64_t *result);

/* These give back what the run still holds. */
void run_unpin_maps(struct run *run);
void run_drop_records(struct run *run);
