/* The contexts that streams belong to. A green context is a scope of its own, with its own default
 * stream, and what is asked of its primary context covers it too. */
#pragma once

#include "checker/streams.h"

struct stream_scope {
    cu_context handle, primary;
    cu_device device;
    struct race_context work;
    struct race_clock gate; /* what all its future work waits for */
    LIST_ENTRY(stream_scope) link;
};

/* Fills in the scope, the context and the device. NULL stands for the current context. May ask the
 * driver, so it must not have the lock. */
bool scopes_locate(cu_context handle, struct destination *out);

/* The context that stands for a green one. Must not have the lock. */
bool scopes_convert_green(void *green, cu_context *out);

/* If the result is a kernel's fault, the calling thread follows all work of the current context,
 * since none of it can still run. Passes the result on. Must not have the lock. */
cu_result scopes_note_fault(cu_result result);

/* The rest need the lock. */

/* NULL if memory ran out. */
struct stream_scope *scopes_get(const struct destination *destination);

/* Adds the work so far of a context, or with NULL of all, to the clock. */
void scopes_snapshot(cu_context handle, struct race_clock *awaited);

/* The calling thread follows that work. */
void scopes_finish(cu_context handle);

/* All future work of a context that has been located follows the clock. */
void scopes_wait(cu_context handle, const struct race_clock *earlier);
/* Makes a stream's clock follow what its context waits for. */
void scopes_apply_gates(const struct stream_scope *scope, struct race_clock *clock);

static inline bool scope_is_within(const struct stream_scope *scope, cu_context handle)
{
    return scope->handle == handle || scope->primary == handle;
}

/* Its streams must be gone. */
void scopes_forget(cu_context handle);

/* See streams_amend. */
void scopes_amend(const struct race_step *point, const struct race_clock *earlier);

static inline bool clock_follows_step(const struct race_clock *clock, const struct race_step *step)
{
    return race_clock_follows(clock, step->chain, step->tick) != RACE_UNORDERED;
}

static inline void clock_amend(struct race_clock *clock, const struct race_step *point,
                               const struct race_clock *earlier, struct race_order *order)
{
    race_order_join(order, clock, earlier, race_clock_follows(clock, point->chain, point->tick));
}
