/* Where a kprobe or uprobe event points. */
#pragma once

#include "shim/pmu.h"
#include "shim/shim.h"

struct target {
    enum event_kind kind;
    bool on_return;
    const char *name; /* of kernels, or of a Linux function; for a uprobe, PATH:SYMBOL */
    uint64_t offset;  /* into a kprobe's function */
};

/* Refuses a uprobe that warpbee cannot serve. */
int target_read(enum event_kind kind, const struct perf_event_attr *attr, pid_t pid,
                struct target *out, struct error *error);

/* One section serves for both, so the name and the program have to tell. */
bool target_is_linux_function(const struct target *target, const struct served_program *program);

/* The section that would have attached the program there. */
int target_name_section(const struct target *target, const struct served_program *program,
                        const char **out, struct error *error);
