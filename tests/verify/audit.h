/* Holds an accepted probe to everything that its verdict claims. */
#pragma once

#include "conformance/trial.h"
#include "exec/thread_state.h"

struct audit_counts {
    uint64_t steps;          /* run by a warp */
    uint64_t uniform_claims; /* checked on two lanes or more */
    uint64_t decided_branches;
};

/* Runs the given lanes of a warp one by one on the strict interpreter, then together by the rule
 * of verified.h. Fails with the first claim that is wrong. The maps must be laid out. */
int audit_warp(const struct trial *trial, const struct warp *warp, struct audit_counts *counts,
               struct error *error);

/* Whether the step's formats and strings hold for a thread that is about to print. */
bool audit_print(struct thread *thread, const struct verified_step *step);
