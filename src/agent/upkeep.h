/* What each context needs while it lives: snapshots, answers to clients, its rings drained. All but
 * upkeep_load_gdrcopy need the snapshot lock. */
#pragma once

#include "agent/agent.h"
#include "agent/contexts.h"

enum { SNAPSHOT_PERIOD_MS = 250 };

enum upkeep_scope {
    UPKEEP_ALL,
    UPKEEP_URGENT,         /* clients and rings only */
    UPKEEP_OFF_THE_DRIVER, /* clients are sent to the last snapshots */
};

struct upkeep_result {
    uint64_t due_ns; /* of the next round, unless a client rings */
    bool served;
    bool wants_gdrcopy; /* a client waits for upkeep_load_gdrcopy */
};

struct upkeep_result upkeep_round(enum upkeep_scope scope);

/* Takes the dynamic linker's lock, so it must hold no other. */
void upkeep_load_gdrcopy(void);

/* Makes the context current, unless it is no longer the one that holds our memory. Undo that with
 * agent_pop_context. */
bool upkeep_enter(struct context *context, struct capture_mode *capture);

/* The rest need the context current. This takes a snapshot of one map. */
int upkeep_publish(struct context *context, uint32_t map, struct error *error);

/* For good, and says so in the report. */
void upkeep_give_up(struct context *context, cu_result result);

/* After a failure of the replica: gives up if the context has failed as a whole. */
void upkeep_check_health(struct context *context);
