/* Decides which code a probe runs at a site, and what it borrows there. */
#pragma once

#include "sass/loan.h"
#include "sass/site_stub.h"

struct site_plan {
    const char *refusal; /* static. If set, the rest is not */
    const struct sass_template *template;
    bool drains; /* too little is at rest, so the stub first waits for all that is in flight */
    struct loan loan;
    uint32_t cells[SASS_CELLS];
};

static inline const struct sass_moment *site_run_moment(const struct site_run *run)
{
    return run->is_after ? &run->site->after : &run->site->before;
}

/* Each fails only with -ENOMEM. part is PART_WHOLE or PART_CALLER. */
int site_plan_run(const struct site_stubs *stubs, const struct site_run *run, enum sass_part part,
                  struct site_plan *out);

/* A body takes every register for live and at rest, and leaves alone those that are kept. */
int site_plan_body(const struct site_stubs *stubs, struct sass_templates *templates,
                   const struct sass_set *kept, struct site_plan *out);
