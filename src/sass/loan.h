/* The registers and predicates that a kernel lends to one probe at one place. */
#pragma once

#include "sass/analysis.h"
#include "sass/template.h"

struct loan {
    struct sass_set dead, savable; /* those not lent yet */
    struct sass_set saved;         /* lent, though live */
    uint8_t predicate_keeper;      /* the register that holds the saved predicates, if any are */
    unsigned end;                  /* one more than the highest register lent */
    bool saves_registers;
};

/* Offers the registers below limit, and nothing that is kept or in flight. */
struct loan loan_open(const struct sass_set *live, const struct sass_set *in_flight,
                      const struct sass_set *kept, unsigned limit);

/* Finds a place for each of the template's registers and predicates, a dead one if it can.
 * False if there are too few. */
bool loan_place(struct loan *loan, const struct sass_template *template,
                uint32_t cells[SASS_CELLS]);
