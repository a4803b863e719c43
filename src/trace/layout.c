#include "trace/layout.h"

#include "trace/events.h"
#include "trace/mailbox.h"

enum { BLOCK_ALIGNMENT = 64, SPARE_KEYS = 16 };

/* An image may hold keys that probes have deleted beside those that the host has added since. */
static uint32_t image_capacity(const struct map *map)
{
    return 2 * map->max_entries + SPARE_KEYS;
}

static uint64_t whole_pages(uint64_t bytes)
{
    return round_up(bytes, SHARED_PAGE_BYTES);
}

struct shared_layout shared_lay_out(uint64_t plan_bytes, const struct map_set *set)
{
    struct shared_layout layout = {.host_offset = shared_plan_offset() + whole_pages(plan_bytes),
                                   .image_bytes = BLOCK_ALIGNMENT};

    for (uint32_t i = 0; i < set->count; i++) {
        const struct map *map = &set->maps[i];

        if (!map_is_in_images(map))
            continue;
        layout.in_image[i] = layout.image_bytes;
        layout.image_bytes +=
            round_up(map_entries_bytes(map, image_capacity(map)), BLOCK_ALIGNMENT);
        layout.mailbox_bytes = max_u64(layout.mailbox_bytes, mailbox_bytes(map));
    }
    layout.image_bytes = whole_pages(layout.image_bytes);
    layout.mailbox_bytes = whole_pages(layout.mailbox_bytes);
    layout.slot_bytes = SLOT_IMAGES * layout.image_bytes + SHARED_MAILBOXES * layout.mailbox_bytes;
    layout.queues_offset = layout.host_offset + whole_pages(set->host_bytes);
    layout.queues_bytes = whole_pages(event_queues_bytes(set));
    layout.store_offset = layout.queues_offset + layout.queues_bytes;
    layout.slots_offset = layout.store_offset + STORE_IMAGES * layout.image_bytes;
    layout.file_bytes = shared_slot_offset(&layout, SHARED_SLOTS);
    return layout;
}

struct map_entries image_entries(const struct shared_layout *layout, const struct map_set *set,
                                 uint8_t *images, unsigned image, uint32_t map)
{
    return map_entries_view(&set->maps[map], image_capacity(&set->maps[map]),
                            images + image * layout->image_bytes + layout->in_image[map]);
}
