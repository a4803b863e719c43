/* Sets of a thread's registers and predicates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* R0..R254 and P0..P6. */
struct sass_set {
    uint64_t registers[4];
    uint8_t predicates;
};

enum { SASS_ALL_PREDICATES = 0x7f, SASS_REGISTERS = 255 };

#define SASS_EVERYTHING \
    ((struct sass_set){{UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX >> 1}, SASS_ALL_PREDICATES})

static inline bool sass_set_has(const struct sass_set *set, unsigned number)
{
    return set->registers[number / 64] >> number % 64 & 1;
}

static inline void sass_set_add(struct sass_set *set, unsigned number)
{
    set->registers[number / 64] |= UINT64_C(1) << number % 64;
}

static inline void sass_set_remove(struct sass_set *set, unsigned number)
{
    set->registers[number / 64] &= ~(UINT64_C(1) << number % 64);
}

/* Says whether the set grew. */
static inline bool sass_set_join(struct sass_set *set, const struct sass_set *other)
{
    uint64_t added = other->predicates & ~set->predicates;

    set->predicates |= other->predicates;
    for (unsigned i = 0; i < 4; i++) {
        added |= other->registers[i] & ~set->registers[i];
        set->registers[i] |= other->registers[i];
    }
    return added;
}

static inline void sass_set_intersect(struct sass_set *set, const struct sass_set *other)
{
    set->predicates &= other->predicates;
    for (unsigned i = 0; i < 4; i++)
        set->registers[i] &= other->registers[i];
}

static inline void sass_set_subtract(struct sass_set *set, const struct sass_set *other)
{
    set->predicates &= ~other->predicates;
    for (unsigned i = 0; i < 4; i++)
        set->registers[i] &= ~other->registers[i];
}
