/* The registers and predicates that a kernel lends to the probes at one place. */
#pragma once

#include "sass/analysis.h"
#include "sass/template.h"

struct loan {
    struct sass_set free;    /* dead, or saved */
    struct sass_set savable; /* live, but at rest */
    struct sass_set saved, lent;
    uint8_t predicate_keeper; /* the register that holds the saved predicates, if there are any */
    unsigned end;             /* one more than the highest register lent */
};

/* Lends registers below limit, and nothing that is kept or in flight. */
struct loan loan_open(const struct sass_set *live, const struct sass_set *in_flight,
                      const struct sass_set *kept, unsigned limit);

/* Finds a place for each of the template's registers and predicates, and saves more if it must.
 * Templates run one after another, so each may use all that is free. False if there is too little,
 * and the loan is then of no more use. */
bool loan_place(struct loan *loan, const struct sass_template *template,
                uint32_t cells[SASS_CELLS]);

unsigned loan_saved_registers(const struct loan *loan);

static inline void loan_set_add(struct sass_set *set, unsigned first, unsigned count)
{
    for (unsigned reg = first; reg < first + count && reg < SASS_RZ; reg++)
        set->registers[reg / 64] |= UINT64_C(1) << reg % 64;
}

static inline bool loan_set_has(const struct sass_set *set, unsigned reg)
{
    return set->registers[reg / 64] >> reg % 64 & 1;
}
