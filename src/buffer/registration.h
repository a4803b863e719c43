/* One pin or RDMA memory region, as the cache keeps it. */
#pragma once

#include "buffer/buffer.h"
#include "buffer/gdrcopy.h"
#include "buffer/verbs.h"

/* A registration serves whoever wants the same use of a range within its own. */
struct registration_key {
    enum wbee_region_use use;
    struct ibv_pd *domain;
    uint32_t access;
    uint8_t *start;
    size_t size;
};

struct registration {
    struct registration_key key;
    enum wbee_region_method method;
    struct extent identity; /* empty for host memory that is not pinned */

    int pin_device;
    struct gdrcopy_window window;
    const struct verbs *verbs;
    struct ibv_mr *memory_region;

    /* The cache's. */
    struct registration *newer, *older;
    struct wbee_buffer *owner; /* host memory is known to last only as long as this does */
    size_t users;
    bool is_retired; /* it serves nobody new */
};

/* These take the key from the registration. -ENOMEM means that ending others may help. */
int registration_begin(struct registration *registration, struct wbee_buffer *buffer,
                       struct error *error);
void registration_end(struct registration *registration);

/* Whether the driver still knows its memory by the same ids. */
bool registration_is_current(const struct registration *registration);
