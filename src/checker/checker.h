/* The race checker's state in one process. It starts at the first checked call after cuInit.
 *
 * One lock guards the engine and every table that does not say otherwise. It comes after the
 * agent's locks. Nobody calls the driver or the dynamic linker, or waits, while holding it. */
#pragma once

#include "abi/race_options.h"
#include "checker/threads.h"
#include "driver/api.h"
#include "race/engine.h"

struct context;

extern struct checker {
    struct race_engine *engine;
    struct race_order *order;
    struct race_options options;
} checker;

enum checker_state { CHECKER_WAITING, CHECKER_RUNNING, CHECKER_OFF };
extern _Atomic enum checker_state checker_state;

/* Whether this process is being checked now: not before the start, and not in a forked child.
 * Safe in a signal handler. */
static inline bool checker_is_running(void)
{
    return checker_state == CHECKER_RUNNING;
}

/* Taking the lock turns the host accesses logged so far into steps, so they come before the
 * caller's, and brings the calling thread's timeline up to date with its edges. Releasing it lets
 * other threads follow that timeline, and publishes new findings. */
void checker_lock(void);
void checker_unlock(void);

struct checker_visit {
    int saved_errno, cancel_state;
};

/* False if the hook must only pass the call on: nothing is checked, or the call comes from within
 * the checker or the agent. */
bool checker_enter(struct checker_visit *visit);
void checker_leave(const struct checker_visit *visit);

/* The driver's own function, past every hook, or NULL. Only for the *_start functions. */
void *checker_resolve(const char *symbol);

/* For tables of X(field, symbol, parameters), as in driver/api.h. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declarators. */
#define CHECKER_FIELD(field, symbol, parameters) cu_result(*field) parameters;
#define CHECKER_RESOLVE(field, symbol, parameters) .field = checker_resolve(#symbol),
/* NOLINTEND(bugprone-macro-parentheses) */

/* The calling thread follows `awaited` from here on. Needs the lock. */
void checker_synchronised(const struct race_clock *awaited, enum race_strength strength);

/* Has the analysis thread look for work now. Safe in a signal handler. */
void checker_wake(void);

/* The agent's events: see agent/layer.h. */
void checker_forget_context(cu_context context);
void checker_hand_over(struct context *context);
void checker_settle(void);
