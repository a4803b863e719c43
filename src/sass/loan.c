#include "sass/loan.h"

#include "base/util.h"

enum { SET_WORDS = 4, NO_PLACE = SASS_RZ };

struct loan loan_open(const struct sass_set *live, const struct sass_set *in_flight,
                      const struct sass_set *kept, unsigned limit)
{
    struct loan loan = {0};
    uint8_t predicates = SASS_ALL_PREDICATES & ~in_flight->predicates & ~kept->predicates;

    for (unsigned i = 0; i < SET_WORDS && 64 * i < limit; i++) {
        uint64_t below_limit = UINT64_MAX >> (64 - min_u64(limit - 64 * i, 64));
        uint64_t at_rest = below_limit & ~in_flight->registers[i] & ~kept->registers[i];

        loan.dead.registers[i] = at_rest & ~live->registers[i];
        loan.savable.registers[i] = at_rest & live->registers[i];
    }
    loan.dead.predicates = predicates & ~live->predicates;
    loan.savable.predicates = predicates & live->predicates;
    return loan;
}

/* The first bits of the aligned groups that are wholly in bits. */
static uint64_t whole_groups(uint64_t bits, unsigned width)
{
    if (width >= 2)
        bits &= bits >> 1 & UINT64_C(0x5555555555555555);
    return width == 4 ? bits & bits >> 2 & UINT64_C(0x1111111111111111) : bits;
}

/* From the cheapest way to find a group to the dearest. */
enum search { ALL_DEAD, PARTLY_DEAD, ALL_SAVED, SEARCHES };

static uint64_t candidates(uint64_t dead, uint64_t savable, unsigned width, enum search search)
{
    if (search == ALL_DEAD)
        return whole_groups(dead, width);
    return whole_groups(dead | savable, width) &
           (search == PARTLY_DEAD ? ~whole_groups(savable, width) : UINT64_MAX);
}

static unsigned take_registers(struct loan *loan, unsigned width)
{
    for (enum search search = ALL_DEAD; search < SEARCHES; search++) {
        for (unsigned i = 0; i < SET_WORDS; i++) {
            uint64_t found =
                candidates(loan->dead.registers[i], loan->savable.registers[i], width, search);

            if (!found)
                continue;
            unsigned first = __builtin_ctzll(found);
            uint64_t group = ((UINT64_C(1) << width) - 1) << first;

            loan->saves_registers |= search != ALL_DEAD;
            loan->saved.registers[i] |= group & loan->savable.registers[i];
            loan->savable.registers[i] &= ~group;
            loan->dead.registers[i] &= ~group;
            loan->end = max_u64(loan->end, 64 * i + first + width);
            return 64 * i + first;
        }
    }
    return NO_PLACE;
}

static bool place_predicates(struct loan *loan, unsigned wanted, uint32_t cells[SASS_CELLS])
{
    for (; wanted; wanted &= wanted - 1) {
        unsigned choice = loan->dead.predicates ? loan->dead.predicates : loan->savable.predicates;
        unsigned bit = choice & -choice;

        if (!bit)
            return false;
        cells[CELL_PREDICATES + __builtin_ctz(wanted)] = __builtin_ctz(bit);
        loan->saved.predicates |= bit & loan->savable.predicates;
        loan->savable.predicates &= ~bit;
        loan->dead.predicates &= ~bit;
    }
    if (loan->saved.predicates)
        loan->predicate_keeper = take_registers(loan, 1);
    return loan->predicate_keeper != NO_PLACE;
}

bool loan_place(struct loan *loan, const struct sass_template *template, uint32_t cells[SASS_CELLS])
{
    for (unsigned i = 0; i < template->group_count; i++) {
        struct register_group group = template->groups[i];
        unsigned first = take_registers(loan, group.width);

        if (first == NO_PLACE)
            return false;
        for (unsigned part = 0; part < group.width; part++)
            cells[CELL_REGISTERS + group.first + part] = first + part;
    }
    return place_predicates(loan, template->predicates, cells);
}
