/* The process's one cache of registrations. Its lock is held while the driver registers or unpins,
 * so these calls may wait for the GPU. The child of a fork starts with an empty one. */
#pragma once

#include "buffer/registration.h"

/* Finds or makes one, and counts a user. *out is NULL for memory that its owner has pinned. */
int region_cache_take(const struct registration_key *key, struct wbee_buffer *buffer,
                      struct registration **out, struct error *error);
void region_cache_give_back(struct registration *registration);

/* For a buffer that ends, before its memory does. */
void region_cache_forget(const struct wbee_buffer *buffer);

/* Ends idle registrations of GPU memory that was freed, which they may keep from being used again.
 * False if there were none. */
bool region_cache_drop_stale(void);

/* Ends the idle ones of a domain, or with NULL all. Returns how many others of those are in use. */
size_t region_cache_flush(const struct ibv_pd *domain);

void region_cache_set_limits(uint64_t max_count, uint64_t max_bytes);
struct wbee_region_cache_info region_cache_describe(void);
