#include "tensor/copies.h"

#include <string.h>

#include "base/util.h"

_Static_assert((int)TILE_GROUP_RANKS == (int)SITE_MAX_RANK &&
                   TILE_GROUP_MAP_WORDS * sizeof(uint64_t) == SITE_TENSOR_MAP_BYTES,
               "a group holds what the context has");

/* The last place of a filter in a spatial dimension, counted from 1. */
static int64_t last_place(const struct tensor_map *map, unsigned axis)
{
    return (int64_t)map->sizes[axis] - 1 + map->upper[axis - 1];
}

static void go_to_next_line(const struct tensor_map *map, int64_t at[SITE_MAX_RANK])
{
    unsigned axis = 1;

    do {
        at[axis] = map->lower[axis - 1];
        axis++;
        at[axis] += map->steps[axis];
    } while (axis + 1 < map->rank && at[axis] > last_place(map, axis));
}

/* The coordinates are the filter's first place. It moves along W, then H, D and the images, and at
 * each place the copy takes the pixel that lies the offsets away. */
static int add_column(struct tensor_boxes *set, int64_t at[SITE_MAX_RANK], uint32_t offsets,
                      struct error *error)
{
    const struct tensor_map *map = set->map;
    uint32_t counts[SITE_MAX_RANK] = {map->box[0], 0, 1, 1, 1};
    int status = 0;

    for (unsigned axis = 1; axis + 1 < map->rank; axis++)
        if (at[axis] < map->lower[axis - 1] || at[axis] > last_place(map, axis))
            return error_set(error, EINVAL, "they start outside their map's box");
    for (uint32_t left = map->box[1]; left && !status; left -= counts[1]) {
        int64_t first[SITE_MAX_RANK];

        memcpy(first, at, sizeof first);
        for (unsigned axis = 1; axis + 1 < map->rank; axis++)
            first[axis] += tensor_unpack(offsets, map->rank, axis - 1, false);
        counts[1] = min_u64(left, (last_place(map, 1) - at[1]) / map->steps[1] + 1);
        status = tensor_boxes_add(set, first, counts, error);
        go_to_next_line(map, at);
    }
    return status;
}

int tensor_add_copies(struct tensor_boxes *set, const struct tile_group *group, struct error *error)
{
    const struct tensor_map *map = set->map;
    uint32_t counts[SITE_MAX_RANK] = {0};
    int status = 0;

    if (tile_group_rank(group) != map->rank || tile_group_mode(group) != map->mode)
        return error_set(error, EINVAL, "their map is of another rank or mode");
    for (unsigned axis = 0; axis < map->rank; axis++)
        counts[axis] = (map->box[axis] + map->steps[axis] - 1) / map->steps[axis];
    for (uint64_t cells = group->cells; cells && !status; cells &= cells - 1) {
        unsigned cell = __builtin_ctzll(cells);
        int64_t at[SITE_MAX_RANK];

        for (unsigned axis = 0; axis < SITE_MAX_RANK; axis++)
            at[axis] = group->origin[axis];
        at[0] += (int64_t)(cell % TILE_GROUP_SIDE) * tile_group_step(group->map, 0);
        at[1] += (int64_t)(cell / TILE_GROUP_SIDE) * tile_group_step(group->map, 1);
        status = map->mode == SITE_TILED
                     ? tensor_boxes_add(set, at, counts, error)
                     : add_column(set, at, group->form >> TILE_FORM_OFFSETS_SHIFT, error);
    }
    return status;
}
