/* The accesses to one allocation that a later report could still conflict with. */
#pragma once

#include "race/bytes.h"
#include "race/findings.h"

/* What the histories of all allocations share. */
struct race_ledger {
    struct race_order order;
    struct race_findings findings;
    uint64_t reports;
    size_t history_bytes, history_budget;
};

struct race_trail;

struct race_history {
    struct race_region region;
    VEC(struct race_trail) trails; /* one for each chain that touched the allocation */
};

/* Adds the access's conflicts to the findings, and then keeps it for later ones. It takes `bytes`.
 * Returns false if there was no room to keep it. */
bool race_history_add(struct race_ledger *ledger, struct race_history *history,
                      struct race_step *step, struct race_access access, struct race_bytes *bytes);

/* Drops the accesses that the clock is guaranteed to follow. True if none is left. */
bool race_history_forget(struct race_ledger *ledger, struct race_history *history,
                         const struct race_clock *clock);

void race_history_free(struct race_ledger *ledger, struct race_history *history);
