/* Where the parts of the shared memory are. Each side works this out once and keeps its own copy.
 */
#pragma once

#include "abi/shared.h"
#include "maps/table_entries.h"

enum { STORE_IMAGES = 2, SLOT_IMAGES = 3 };

struct shared_layout {
    uint64_t host_offset;
    uint64_t queues_offset, queues_bytes;
    uint64_t store_offset, slots_offset, file_bytes;
    uint64_t image_bytes, mailbox_bytes, slot_bytes;
    uint64_t in_image[MAX_MAPS];
};

struct shared_layout shared_lay_out(uint64_t plan_bytes, const struct map_set *set);

static inline uint64_t shared_slot_offset(const struct shared_layout *layout, uint32_t slot)
{
    return layout->slots_offset + layout->slot_bytes * slot;
}

/* Whether each context has the map, or copies of it, so that images have it too. */
static inline bool map_is_in_images(const struct map *map)
{
    return map_kind_of(map->type) != KIND_RING && map->type != MAP_SCRATCH &&
           (!map_is_in_host_memory(map) || map->layout.copies);
}

/* Whether a context's part of the map can differ from its base. */
static inline bool map_changes_on_device(const struct map *map)
{
    return map_is_in_images(map) && !map->read_only;
}

/* A map in one of a row of images. */
struct map_entries image_entries(const struct shared_layout *layout, const struct map_set *set,
                                 uint8_t *images, unsigned image, uint32_t map);
