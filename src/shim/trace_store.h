/* Moves a served map into a trace, and out again. */
#pragma once

#include "shim/shim.h"
#include "trace/access.h"

/* It must last, and not move, while the map is in the trace. */
struct trace_place {
    struct trace_access *access;
    uint32_t index;
};

/* Before the trace is made: gives planned, the map in the set, an array's content. */
int trace_store_prepare(struct served_map *map, struct map *planned, struct error *error);

int trace_store_enter(struct served_map *map, struct trace_place *place, struct error *error);

/* Also for a map that was only prepared. The map is out even after a failure. */
int trace_store_leave(struct served_map *map, struct error *error);
