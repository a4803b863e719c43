/* The kinds of perf event that libbpf attaches through. sysfs gives the numbers of two of them, and
 * where the machine lacks those files the shim makes them up. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum event_kind { EVENT_KPROBE, EVENT_UPROBE, EVENT_OUTPUT, EVENT_LINUX };

enum event_kind pmu_classify(const struct perf_event_attr *attr);
bool pmu_is_return_probe(const struct perf_event_attr *attr);

/* Linux's number for kprobes or uprobes, or 0 if it has none. */
uint32_t pmu_linux_type(enum event_kind kind);

/* For a file that could not be opened. NULL, with errno as it was, if it is none of ours. */
FILE *pmu_stand_in_file(const char *path);
