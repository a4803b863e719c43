/* Ranges of a map's values, with their copies. */
#include <string.h>

#include "base/util.h"
#include "maps/replica_parts.h"

/* The CPU pays as much for a shorter read of device memory. */
enum { BUS_READ_BYTES = 64 };

static struct link_rows copies_of(const struct replica *replica, const struct map *map,
                                  uint64_t start, size_t size)
{
    const struct map_layout *layout = &map->layout;

    return (struct link_rows){layout->copies_offset - replica->maps->host_bytes + start, size,
                              layout->copies, layout->copy_stride};
}

static uint64_t add_words(const struct map *map, uint64_t start, uint64_t a, uint64_t b)
{
    if (map->cells && map->cells[start % map->value_size / sizeof(uint32_t)] == CELL_ADD64)
        return a + b;
    return (uint32_t)(a + b) | ((a >> 32) + (b >> 32)) << 32;
}

/* Adds the later rows to the first. Copies are mostly zero. */
static void sum_rows(const struct map *map, uint64_t start, uint64_t *words, size_t width,
                     size_t rows)
{
    size_t count = width / sizeof *words;

    for (const uint64_t *row = words + count; row < words + rows * count; row += count)
        for (size_t i = 0; i < count; i++)
            if (row[i])
                words[i] = add_words(map, start + i * sizeof *words, words[i], row[i]);
}

int replica_read_values(struct replica *replica, const struct map *map, uint64_t start, size_t size,
                        bool one_key, void *to, struct error *error)
{
    const struct map_layout *layout = &map->layout;
    struct link *link = &replica->link;
    bool on_device = !map_is_in_host_memory(map);
    size_t rows = on_device + layout->copies;

    if (!rows) {
        link->last_path = PATH_HOST_MEMORY;
        memset(to, 0, size);
        return 0;
    }
    uint64_t key_bytes = one_key ? size + layout->copies * round_up(size, BUS_READ_BYTES) : 0;
    uint64_t step = link->staging_bytes / rows & -(size_t)LINK_WORD_BYTES, end = start + size;

    for (uint64_t at = start & -(uint64_t)LINK_WORD_BYTES; at < end; at += step) {
        size_t width = min_u64(step, round_up(end - at, LINK_WORD_BYTES));
        struct link_rows parts[] = {
            copies_of(replica, map, at, width),
            {layout->offset - replica->maps->host_bytes + at, width, on_device, 0},
        };
        uint64_t first = max_u64(at, start), last = min_u64(at + width, end);
        int status = link_gather(link, parts, ARRAY_COUNT(parts), key_bytes, error);

        if (status)
            return status;
        sum_rows(map, at, (uint64_t *)link->staging, width, rows);
        memcpy((uint8_t *)to + (first - start), link->staging + (first - at), last - first);
    }
    return 0;
}

/* An add that meets the zeroing counts as made before the write, or after it. */
int replica_write_values(struct replica *replica, const struct map *map, uint64_t start,
                         size_t size, const void *from, struct error *error)
{
    int status = link_zero(&replica->link, copies_of(replica, map, start, size), error);

    if (status || map_is_in_host_memory(map))
        return status;
    return link_write(&replica->link, map->layout.offset - replica->maps->host_bytes + start, from,
                      size, error);
}
