/* An io_uring for one thread, by system calls, so that no library is needed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { URING_DEPTH = 32 };

struct uring;

struct uring_call {
    int descriptor;
    bool writes;
    void *memory;
    uint32_t size;
    uint64_t offset;
    int result; /* bytes, or a negative errno */
};

int uring_create(struct uring **out, struct error *error);
void uring_destroy(struct uring *uring);

/* Runs up to URING_DEPTH calls at once. When it returns, the kernel is done with all of them. */
void uring_run(struct uring *uring, struct uring_call *calls, unsigned count);
