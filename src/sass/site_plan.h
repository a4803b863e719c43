/* Decides what the probes on one side of an instruction borrow, and which code they run. */
#pragma once

#include "sass/loan.h"
#include "sass/site_stub.h"

struct site_plan {
    struct site_runs runs;
    bool is_after;
    enum sass_fit fit;
    bool drains;         /* too little is at rest, so the stub first waits for all in flight */
    unsigned barrier;    /* the only one that the stub uses */
    struct loan opened;  /* before any template is placed */
    struct loan loan;    /* after all are */
    uint32_t own_bytes;  /* of stack that the templates use; saved registers lie below them */
    const char *refusal; /* static, or NULL */
};

/* Fails only with -ENOMEM. */
int site_plan_make(const struct site_stubs *stubs, struct site_runs runs, bool is_after,
                   struct site_plan *out);

/* The code of one of the plan's runs, and all its cells. Call it for each run in order, with a
 * copy of the opened loan. */
const struct sass_template *site_plan_fill(const struct site_plan *plan, size_t run,
                                           struct loan *loan, uint32_t cells[SASS_CELLS]);
