/* Memory between a file and a buffer. It is pinned only once a GPU needs it. */
#pragma once

#include <stdatomic.h>

#include "buffer/gpu.h"

struct staging {
    uint8_t *start; /* aligned to a page, or NULL */
    size_t size;
    int device; /* whose context pinned it, or -1 */
};

/* device is -1 if any memory will do; else the caller visits that GPU. Plain memory is replaced by
 * pinned, and its contents are lost. *total counts the bytes. */
int staging_provide(struct staging *staging, size_t size, int device, _Atomic uint64_t *total,
                    struct error *error);
void staging_free(struct staging *staging, _Atomic uint64_t *total);
