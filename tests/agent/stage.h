/* A trace of tests/gpu/access/probes/access.bpf.c that the test owns, with puppets under it. */
#pragma once

#include "agent/puppet.h"
#include "support/status.h"
#include "trace/access.h"

#include "agent/traced.h"

/* clang lists them as the probe first uses them. */
enum { COUNTED, PINNED, BY_THREAD, TALLIES, TOTALS, STEPS, GIFTS, JOBS };

#define ABSENT UINT64_MAX

extern struct stage {
    struct trace *trace;
    struct trace_access *access;
    struct arena arena;
    struct error error;
} stage;

struct puppet {
    pid_t pid;
    int orders, echoes;
};

/* The first pair is for the group, and the second for each test. */
int stage_compile(void **state);
int stage_free(void **state);
int stage_set_up(void **state);
int stage_tear_down(void **state);

#define STAGED(name) cmocka_unit_test_setup_teardown(name, stage_set_up, stage_tear_down)

/* setting is "NAME=VALUE", or NULL. It is killed after the test at the latest. */
struct puppet *puppet_start(char *setting);
void puppet_tell(struct puppet *puppet, enum puppet_order order);
void puppet_finish(struct puppet *puppet);

/* Returns once the signal has stopped or ended it. It is not reaped. */
void puppet_signal(struct puppet *puppet, int signal);

/* The first 8 bytes of the key's value, or ABSENT. */
uint64_t looked_up(uint32_t map, uint32_t key);
uint64_t in_table(const struct map_table *table, uint32_t key);
uint64_t in_snapshot(uint32_t map, uint32_t key, bool fresh);

int try_update(uint32_t map, uint32_t key, uint64_t value, uint64_t flags);
void update(uint32_t map, uint32_t key, uint64_t value);
int try_delete(uint32_t map, uint32_t key);

struct trace_result stage_collect(void);
