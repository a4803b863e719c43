/* Maps of the caller's own. */
#pragma once

#include <pthread.h>

#include "api/handles.h"
#include "maps/replica.h"

struct own_map {
    struct wbee_map handle;
    struct map definition;
    struct map_set set;
    pthread_mutex_t lock;
    struct replica *replica;
    cu_context context;
    unsigned long long context_id; /* handles are reused; this is not */
    struct own_map *next_spare;
};

static inline struct own_map *own_map_of(struct wbee_map *map)
{
    return (struct own_map *)map;
}

extern const struct map_source own_source;

/* What to restore of the calling thread. */
struct own_visit {
    bool pushed;
    unsigned capture_mode;
    int cancel_state;
};

/* Locks the map and readies the thread for its replica, and undoes that. */
int own_enter(struct own_map *own, struct own_visit *visit);
void own_leave(struct own_map *own, struct own_visit *visit);
