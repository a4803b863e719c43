/* What `warpbee race` tells the checker in each process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum race_watch_scope {
    WATCH_REACHABLE, /* a kernel is taken to touch only host memory that it is known to reach */
    WATCH_ALL,
    WATCH_NONE,
};

struct race_options {
    uint64_t history_bytes;
    uint64_t host_accesses; /* seen in one allocation between two synchronisations */
    enum race_watch_scope watch;
    bool real_managed; /* managed memory stays the driver's, and the host is not watched there */
    bool trust_host_threads; /* once any thread has synchronised, all are taken to follow */
};
