/* Device memory within reach of the CPU's loads and stores, through NVIDIA's optional libgdrapi. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define GDRCOPY_LIBRARY "libgdrapi.so.2"

enum { GDRCOPY_PAGE_BYTES = 64 << 10 };

/* Looks for the library, once for the process; until then nothing can be mapped. It takes the
 * dynamic linker's lock, so hold none that a library's constructor may need. */
void gdrcopy_load(void);

struct gdrcopy_handle {
    unsigned long number;
};

/* Zeroed, it maps nothing. */
struct gdrcopy_window {
    void *connection;
    struct gdrcopy_handle pin;
    uint8_t *bytes;
    size_t size;
    int owner; /* the process: a child of fork must leave its parent's pin alone */
};

/* Both numbers are multiples of GDRCOPY_PAGE_BYTES. -EAGAIN before gdrcopy_load. */
int gdrcopy_map(struct gdrcopy_window *window, uint64_t address, size_t size, struct error *error);
int gdrcopy_read(const struct gdrcopy_window *window, size_t offset, void *to, size_t size,
                 struct error *error);
int gdrcopy_write(const struct gdrcopy_window *window, size_t offset, const void *from, size_t size,
                  struct error *error);
void gdrcopy_unmap(struct gdrcopy_window *window);
