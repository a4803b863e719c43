/* What is behind a wbee_buffer. include/warpbee/buffer.h has the contracts. */
#pragma once

#include <stdatomic.h>

#include "buffer/extent.h"
#include "buffer/share_id.h"

enum buffer_origin {
    BUFFER_WRAPPED,
    BUFFER_CREATED,
    BUFFER_IMPORTED,
    BUFFER_ALIASED, /* opened in its exporter's process */
};

struct wbee_buffer {
    /* These never change. */
    uint8_t *address;
    size_t size;
    enum wbee_memory_type type;
    int device, node; /* or -1 */
    enum buffer_origin origin;
    pid_t process;
    struct extent extent; /* empty on the host */
    uint8_t *allocation;  /* what to free or close on the GPU */
    char *fallback_reason;

    struct shared_file file;      /* of a created host buffer */
    char *sharing_obstacle;       /* why a created buffer has no id, and never will */
    struct ledger *ledger;        /* if it is imported */
    struct wbee_buffer *original; /* if it is aliased; held */

    /* Once has_id is set, the id never changes. */
    struct share_id id;
    atomic_bool has_id, is_withdrawn;
    struct wbee_buffer *next_shared, *next_destroyed;
    atomic_size_t holds;
};

/* Whether copies by the driver reach it, and not the CPU's own. */
static inline bool buffer_is_on_gpu(const struct wbee_buffer *buffer)
{
    return buffer->device >= 0;
}

static inline bool buffer_owns_memory(const struct wbee_buffer *buffer)
{
    return buffer->origin == BUFFER_CREATED || buffer->origin == BUFFER_IMPORTED;
}

/* These give the caller one hold. */
int buffer_create(size_t size, int placement, uint32_t flags, struct wbee_buffer **out,
                  struct error *error);
int buffer_wrap(void *pointer, size_t size, struct wbee_buffer **out, struct error *error);

/* Empty, on the host and wrapped; NULL when memory runs out. */
struct wbee_buffer *buffer_new(size_t size);

/* The last drop frees the memory, which may wait for all the GPU's streams: never drop a hold on a
 * thread that a stream may be waiting for. */
void buffer_hold(struct wbee_buffer *buffer);
void buffer_drop(struct wbee_buffer *buffer);

/* End the id, and drop the hold now or in buffer_trim. */
void buffer_destroy(struct wbee_buffer *buffer);
void buffer_destroy_later(struct wbee_buffer *buffer);
void buffer_trim(void);

/* Before a use of the range: -EBADF after fork, -ERANGE, -ESTALE or -EOWNERDEAD. It needs no visit
 * and never waits for the GPU. It costs a system call or two, and on a GPU a query of the driver.
 */
int buffer_check(struct wbee_buffer *buffer, uint64_t offset, uint64_t size, struct error *error);

int buffer_copy(struct wbee_buffer *buffer, size_t offset, void *host, size_t size, bool to_buffer,
                struct error *error);

/* For a range that has been checked. */
int buffer_export_dmabuf(struct wbee_buffer *buffer, uint8_t *start, size_t size, size_t *offset,
                         struct error *error);
