/* Site ids in a module's slots. These need agent.lock. */
#pragma once

#include "splice/splice.h"

/* Prepares new slots, so that a launch that we do not see takes no other site's id. */
void sites_mark_unlisted(uint8_t *slots, const struct spliced_image *image);

/* Gives ids to the sites that the kernel reaches, and publishes them and its coverage. */
void sites_assign_ids(uint8_t *slots, const struct spliced_image *image,
                      const struct spliced_kernel *kernel, uint32_t kernel_id);
