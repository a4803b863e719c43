/* What is behind a wbee_region: one user's range of a registration. */
#pragma once

#include "buffer/registration.h"

struct wbee_region {
    struct wbee_buffer *buffer; /* held */
    size_t offset, size;
    struct registration *registration; /* NULL if the memory serves as it is */
};

int region_acquire(struct wbee_buffer *buffer, const struct wbee_region_options *options,
                   struct wbee_region **out, struct error *error);
void region_release(struct wbee_region *region);

int region_describe(const struct wbee_region *region, struct wbee_region_info *info,
                    struct error *error);
int region_copy(const struct wbee_region *region, size_t offset, void *host, size_t size,
                bool to_region, struct error *error);
