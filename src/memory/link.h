/* A block of device memory, and the host's way to it while kernels run.
 *
 * Transfers go through pinned memory, on a stream of the link's own, and use the copy engines only:
 * a fill by the driver is a kernel, which a full GPU would keep waiting. Every call needs the
 * context current and the thread in relaxed capture mode. */
#pragma once

#include "buffer/gdrcopy.h"
#include "driver/driver.h"
#include "memory/path.h"

enum {
    LINK_WORD_BYTES = 8,
    LINK_TIMEOUT_MS = 2000,
    LINK_TRANSFER_WORTH_BYTES = 32 << 10, /* moving these takes as long as starting a transfer */
};

struct link {
    const struct driver *driver;
    cu_stream stream;
    cu_address allocation, address;
    size_t bytes;

    uint8_t *staging;
    size_t staging_bytes;
    size_t staged;  /* what transfers that were not seen to end may still use */
    uint64_t marks; /* the state of their generator */

    struct gdrcopy_policy policy;
    struct gdrcopy_window window;
    size_t window_bytes;
    struct error gdrcopy_obstacle; /* or "" */
    enum read_path last_path;
};

/* rows ranges of width bytes, each pitch bytes after the one before. */
struct link_rows {
    uint64_t offset;
    size_t width, rows, pitch;
};

/* Only the first window_bytes are read by GDRCopy. The memory's content is undefined. After a
 * failure too, end with link_close or link_abandon. */
int link_open(struct link *link, const struct driver *driver, size_t bytes, size_t window_bytes,
              struct error *error);

/* Frees everything, which waits for all the context's kernels. */
void link_close(struct link *link);

/* Leaves to the end of the context what that will free. Needs no context. */
void link_abandon(struct link *link);

/* Reads the parts to link->staging, row after row without gaps. They must fit, and consist of whole
 * aligned words. key_bytes is what the read costs if it is for one key, which GDRCopy may then
 * serve; otherwise it is 0. */
int link_gather(struct link *link, const struct link_rows *parts, size_t count, uint64_t key_bytes,
                struct error *error);

/* Any range, to any memory. */
int link_read(struct link *link, uint64_t offset, void *to, size_t size, uint64_t key_bytes,
              struct error *error);

/* These two only begin the transfer, and need from no longer when they return. */
int link_write(struct link *link, uint64_t offset, const void *from, size_t size,
               struct error *error);
int link_zero(struct link *link, struct link_rows rows, struct error *error);

/* Waits for all that was begun. -ETIMEDOUT after LINK_TIMEOUT_MS. */
int link_finish(struct link *link, struct error *error);
