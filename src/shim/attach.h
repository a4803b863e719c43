/* kprobe and uprobe events, and the programs that are attached to them. */
#pragma once

#include "shim/pmu.h"
#include "shim/probes.h"

int attach_open_event(enum event_kind kind, const struct perf_event_attr *attr, pid_t pid,
                      struct error *error);
bool attach_is_event(int fd);

/* The first lasts until the event is closed. The second returns a link, and lasts as long as it. */
int attach_to_event(int event, const struct served_program *program, struct error *error);
int attach_by_link(int event, const struct served_program *program, struct error *error);

/* -EBADF and false for what is not a link of ours. */
int attach_describe_link(union bpf_attr *attr);
bool attach_end_link(int fd);

/* Ends the attachments whose descriptors have all been closed. */
void attach_reap(void);

/* The probes that warpbee runs, in room for MAX_PROBES. Returns how many there are. */
size_t attach_list(struct placed_probe *out);

/* Whether the loader seems to have finished attaching, for which it must be told of the rest. */
bool attach_has_settled(void);
void attach_note_loaded(const struct served_program *program);
void attach_note_linux(const struct served_program *program);
