/* The two kinds of buffer that libbpf reads in place, written as Linux would write them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct user_ring {
    bool is_perf; /* a perf event's buffer; else that of a BPF_MAP_TYPE_RINGBUF */
    uint8_t *pages;
    size_t size; /* of the data; a power of two */
};

/* Gives the file its size, and maps it. */
int user_ring_open(int fd, bool is_perf, size_t size, struct user_ring *out, struct error *error);
void user_ring_close(struct user_ring *ring);

/* -ENOSPC if there is no room now, -E2BIG if there never will be. */
int user_ring_put(const struct user_ring *ring, const void *data, uint32_t size);
/* For a perf buffer. False if there is no room now. */
bool user_ring_put_lost(const struct user_ring *ring, uint64_t samples);
bool user_ring_is_empty(const struct user_ring *ring);
