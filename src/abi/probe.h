/* A probe: a program and where it runs. */
#pragma once

#include <stdbool.h>

#include "bpf/program.h"

enum probe_kind {
    PROBE_ENTRY,
    PROBE_EXIT,
    PROBE_DIRECT, /* attached nowhere; runs as a kernel of its own */
    /* On the CPU, at a driver call: see abi/host_call.h. */
    PROBE_HOST,   /* r1 is a struct host_context */
    PROBE_UPROBE, /* r1 is a struct pt_regs */
    PROBE_URETPROBE,
};

static inline bool probe_runs_on_host(enum probe_kind kind)
{
    return kind >= PROBE_HOST;
}

/* What r1 points to. Read-only. */
struct probe_context {
    uint64_t kernel_id;
};

struct probe {
    const char *name;    /* the function */
    const char *section; /* as the author wrote it */
    enum probe_kind kind;
    const char *patterns; /* kernel-name globs, one a line */
    struct ebpf_program program;
    uint32_t host_call; /* if it runs on the host: where, from host_call_find */
};
