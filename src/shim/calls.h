/* The loader's system calls. Each gives its result or a negative errno, and sets the error if the
 * user should hear of it. */
#pragma once

#include <linux/perf_event.h>

#include "shim/shim.h"

int call_bpf(int command, void *attributes, size_t size, struct error *error);

/* For any kind but EVENT_LINUX. */
int call_perf_event_open(const struct perf_event_attr *attr, pid_t pid, struct error *error);

/* For any descriptor. */
int call_perf_ioctl(int fd, unsigned long request, unsigned long argument, struct error *error);
