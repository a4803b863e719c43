/* Appends the parts of a site's stub, each waiting for what the last one left in flight. */
#pragma once

#include "sass/site_plan.h"

enum {
    /* With the cycle of the instruction before, this outlasts every fixed latency of the kernel
     * but the tensor cores', which the analysis follows. */
    SITE_ARRIVAL_STALL = 9,
};

struct site_writer {
    struct site_stubs *stubs;
    uint8_t wait; /* the barriers that the next instruction must wait for */
    bool uses_stack;
    bool out_of_memory; /* sticks */
};

void site_put_word(struct site_writer *writer, struct sass_word word);

/* barrier, which may be SASS_NO_BARRIER, is for an access to the stack. */
void site_put(struct site_writer *writer, struct sass_insn insn, unsigned stall, unsigned barrier);

/* The template, between what saves and restores its loan. */
void site_put_plan(struct site_writer *writer, const struct site_plan *plan);

/* Calls a body, and returns from one. */
void site_put_call(struct site_writer *writer, const struct site_body *body, unsigned barrier);
void site_put_return(struct site_writer *writer, const struct site_body *body);
