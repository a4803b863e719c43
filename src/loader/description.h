/* The maps' names and types as bytes without pointers, for other processes of the same build. */
#pragma once

#include "loader/loader.h"

/* views has one item for each map of the set. */
int description_encode(const struct map_set *maps, const struct map_view *views, struct bytes *out,
                       struct error *error);

/* Fills a view, which lives in the arena, for each of the user's maps. Rings get no types. */
int description_decode(const struct map_set *maps, const void *data, size_t size,
                       struct arena *arena, struct map_view *views, struct error *error);
