/* Who touched memory and how, and when two such accesses need an order. */
#pragma once

#include "race/steps.h"

/* The threads with which an access is atomic. The host's atomics have system scope. */
enum race_scope { RACE_NOT_ATOMIC, RACE_BLOCK_SCOPE, RACE_DEVICE_SCOPE, RACE_SYSTEM_SCOPE };

struct race_access {
    uint64_t site; /* the caller's name for a place in the code */
    bool writes;
    enum race_scope scope;
};

struct race_actor {
    struct race_access access;
    struct race_origin origin;
};

/* For two different steps. */
static inline bool race_actors_conflict(const struct race_actor *a, const struct race_actor *b)
{
    bool same_device = a->origin.device == b->origin.device;
    enum race_scope needed = same_device ? RACE_DEVICE_SCOPE : RACE_SYSTEM_SCOPE;

    /* Host threads also order each other by atomics and flags, which cannot be seen. */
    if (same_device && a->origin.device == RACE_HOST)
        return false;
    return (a->access.writes || b->access.writes) &&
           (a->access.scope < needed || b->access.scope < needed);
}
