/* What the stand-in for libgdrapi exports. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    unsigned long h;
} gdr_handle;

void *gdr_open(void);
int gdr_close(void *connection);
int gdr_pin_buffer(void *connection, unsigned long address, size_t size, uint64_t token,
                   uint32_t space, gdr_handle *handle);
int gdr_unpin_buffer(void *connection, gdr_handle handle);
int gdr_map(void *connection, gdr_handle handle, void **mapping, size_t size);
int gdr_unmap(void *connection, gdr_handle handle, void *mapping, size_t size);
int gdr_copy_to_mapping(gdr_handle handle, void *to, const void *from, size_t size);
int gdr_copy_from_mapping(gdr_handle handle, void *to, const void *from, size_t size);

extern struct gdr_counts {
    unsigned opens, reads, writes; /* ever */
    unsigned connections, pins;    /* now */
} gdr_counts;
