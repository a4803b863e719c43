/* Keeps the pages of an array that the loader may have mapped, such as skel->bss, in step with the
 * array's real home. What the loader stores there goes out field by field, so that the probes'
 * counts beside it are not overwritten. */
#pragma once

#include "shim/shim.h"

typedef int mirror_writer(struct served_map *map, uint32_t key, size_t offset, const void *bytes,
                          size_t size, struct error *error);

/* Call it while map->entries are still those pages. The home must start out with mirror_base, and
 * is read through map->store. cells are as in struct map. A map that is not mappable is ignored. */
int mirror_add(struct served_map *map, const uint8_t *cells, mirror_writer *write,
               struct error *error);
void mirror_remove(const struct served_map *map);

/* The content as of the last exchange, or NULL if the map has no mirror. */
const uint8_t *mirror_base(const struct served_map *map);

/* Exchanges changes now: of one map, if it has a mirror, or of all. */
void mirror_exchange(const struct served_map *map);
void mirrors_exchange(void);

/* Does what is due. */
void mirrors_tend(void);
