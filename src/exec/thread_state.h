/* A running thread, as its memory and its helpers share it. */
#pragma once

#include "abi/address.h"
#include "abi/context.h"
#include "exec/thread.h"

enum { THREAD_MAX_RECORDS = 16 };

struct held_record {
    const struct map *ring;
    uint32_t offset, size;
};

/* The lanes that run a step together, and their r1 to r3 before it. */
struct warp_call {
    uint32_t lanes;
    uint64_t arguments[WARP_LANES][3];
};

struct thread {
    const struct thread_runner *runner;
    const struct warp *warp;
    unsigned lane;
    struct ebpf_state *state;
    const struct warp_call *warp_call; /* NULL unless the lanes run in step */
    struct probe_context context;
    uint8_t stack[STACK_BYTES];
    uint8_t written[STACK_BYTES]; /* 1 for each stack byte that has a value */
    struct held_record records[THREAD_MAX_RECORDS];
    uint32_t record_count;
    uint64_t pinned; /* hash maps */
    uint32_t pins[MAX_MAPS];
};

/* thread_run in parts. thread_end passes on a status that is not 0. */
void thread_begin(struct thread *thread, const struct thread_runner *runner,
                  const struct warp *warp, unsigned lane, struct ebpf_state *state);
int thread_step(struct thread *thread, struct error *error);
int thread_end(struct thread *thread, int status, struct error *error);

/* A read that may cover stack bytes which were never written. */
#define READ_WITH_PADDING ((enum ebpf_access)0)

/* Finds the size bytes at a probe's address. */
int thread_memory(struct thread *thread, uint64_t address, uint32_t size, enum ebpf_access access,
                  uint8_t **out, struct error *error);

/* Refuses an index that names no map. */
int thread_map(const struct thread *thread, uint64_t index, const struct map **out,
               struct error *error);
/* The map that a register names, which must be a ring, or must not. */
int thread_map_in(const struct thread *thread, unsigned reg, bool ring, const struct map **out,
                  struct error *error);

void thread_count_loss(const struct thread *thread, const struct map *map, enum map_loss loss);

/* These run a helper on r1 to r5: any; one that takes a key; one for rings; one that prints; one
 * over the warp. */
int thread_call_helper(struct thread *thread, uint64_t id, uint64_t *result, struct error *error);
int thread_call_map(struct thread *thread, uint64_t id, uint64_t *result, struct error *error);
int thread_call_ring(struct thread *thread, uint64_t id, uint64_t *result, struct error *error);
int thread_call_print(struct thread *thread, uint64_t id, uint64_t *result, struct error *error);
int thread_call_warp(struct thread *thread, uint64_t id, uint64_t *result, struct error *error);

void thread_unpin_maps(struct thread *thread);
