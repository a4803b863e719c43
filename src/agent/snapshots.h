/* The agent's one thread, which does the contexts' upkeep, and their last snapshots. */
#pragma once

#include "agent/contexts.h"

#define CONTEXT_VANISHED "a GPU context ended unnoticed, and its last counts with it"

/* While this is held the thread leaves the driver alone. */
void snapshots_lock(void);
void snapshots_unlock(void);

/* Starts the thread unless it runs. Needs agent.lock. */
int snapshots_start(struct error *error);

/* Has the thread look for work. */
void snapshots_wake(void);

/* Waits, for a bounded time, for the context's kernels and publishes its maps. Needs the snapshot
 * lock. */
void snapshot_final(struct context *context);

/* Before the process ends: has the thread take the final snapshots and then keep off the driver.
 * False if there was nothing to do. This and snapshots_resume are safe in a signal handler. */
bool snapshots_settle(void);

/* The process goes on after all. */
void snapshots_resume(void);

/* For each launch that missed the cache: one after snapshots_settle makes that snapshot stale. */
void snapshots_expect_more(void);

/* Whether snapshots_settle has been called, and not undone. */
bool snapshots_have_ended(void);
