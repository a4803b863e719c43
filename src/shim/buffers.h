/* What libbpf's ring_buffer and perf_buffer need of a map: memory to map, and a descriptor to wait
 * on. Each call gives a descriptor or 0, or a negative errno. */
#pragma once

#include <sys/epoll.h>

#include "shim/shim.h"

/* For each new map. */
int buffers_prepare(int map_fd, struct error *error);

/* The perf events of one CPU each, which libbpf maps and then stores in a MAP_PERF_EVENTS. */
int buffers_open_event(struct error *error);
bool buffers_is_event(int fd);
int buffers_store_event(const struct served_map *map, int command, const union bpf_attr *attr,
                        struct error *error);

/* epoll_ctl. -EPERM for a descriptor that is not ours. */
int buffers_watch(int epoll, int operation, int fd, const struct epoll_event *event);

/* The buffer that takes a map's events, or NULL. */
struct buffer *buffer_of(const struct served_map *map);

/* False if there is no room now. */
bool buffer_put(struct buffer *buffer, const void *data, uint32_t size);

/* Tells a perf buffer's reader of the events lost so far, as soon as there is room. */
void buffer_tell_lost(struct buffer *buffer, uint64_t more);

/* Wakes the reader if anything is unread. */
void buffer_signal(const struct buffer *buffer);
