/* Which maps may be made. */
#pragma once

#include "abi/map.h"

/* Checks the type and sizes of a named map, and sets a missing thread_count from the environment.
 */
int map_rules_apply(struct map *map, struct error *error);
