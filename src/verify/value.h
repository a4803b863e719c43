/* What a register or stack cell may hold in one thread. */
#pragma once

#include "abi/map.h"
#include "verify/term.h"

enum value_kind {
    VALUE_UNSET,
    VALUE_NUMBER,
    VALUE_STACK,
    VALUE_CONTEXT,
    VALUE_MAP_VALUE,
    VALUE_MAP,    /* a handle */
    VALUE_RECORD, /* reserved in a ring */
};

/* How a pointer came to be a mere number, for the error when it is used as one. */
enum pointer_loss {
    LOSS_NONE,
    LOSS_UNCHECKED,
    LOSS_ARITHMETIC,
    LOSS_PATHS,
    LOSS_RETURN,
    LOSS_RELEASED,
};

/* A constant between a number's bounds that its low bits are not. With 0 bits, there is none. */
struct gap {
    int32_t constant;
    uint8_t bits;
};

struct value {
    struct scalar number; /* for a pointer, its offset in SPACE_STACK or what it points into */
    uint64_t maps;        /* one of these, for VALUE_MAP_VALUE, VALUE_MAP and VALUE_RECORD */
    uint32_t lookup;      /* if not 0, pointers that share it came from one lookup */
    struct link link;     /* of the number or offset */
    struct gap gap;       /* of a VALUE_NUMBER */

    uint8_t kind;
    uint8_t frame; /* of a VALUE_STACK; for a VALUE_RECORD, its index in state.records */
    uint8_t loss;  /* of a VALUE_NUMBER */
    bool nullable; /* a VALUE_MAP_VALUE or VALUE_RECORD that may be 0 instead */
};

static inline struct value value_number(struct scalar number)
{
    return (struct value){.kind = VALUE_NUMBER, .number = number};
}

static inline struct value value_lost(enum pointer_loss loss)
{
    return (struct value){.kind = VALUE_NUMBER, .number = scalar_of_size(8), .loss = loss};
}

static inline bool value_is_constant(const struct value *value)
{
    return value->kind == VALUE_NUMBER && scalar_is_constant(&value->number);
}

static inline bool value_is_null(const struct value *value)
{
    return value_is_constant(value) && !value->number.ones;
}

/* A pointer read as a number may be any number. */
static inline struct scalar value_as_number(const struct value *value)
{
    return value->kind == VALUE_NUMBER ? value->number : scalar_of_size(8);
}

/* Whether the low 32 or 64 bits of a number are sure to differ from those of a constant. */
bool value_differs(const struct value *value, uint64_t constant, unsigned bits);

/* The result has no link and no lookup. */
struct value value_join(const struct value *a, const struct value *b);
bool value_includes(const struct value *outer, const struct value *inner);
bool value_same_kind(const struct value *a, const struct value *b);

/* Whether both are pointers whose offsets count from one address. */
bool value_same_region(const struct map_set *maps, const struct value *a, const struct value *b);

/* Whether it is one number or one address in every thread. */
bool value_is_fixed(const struct map_set *maps, const struct value *value);

/* Size bytes of it, from byte first. */
struct value value_bytes(const struct value *value, unsigned first, unsigned size);

/* The masked maps that are of a kind. */
uint64_t maps_of_kind(const struct map_set *maps, uint64_t mask, enum map_kind kind);

/* The masked maps whose values other warps may change. */
uint64_t maps_shared(const struct map_set *maps, uint64_t mask);

/* The map, if the mask names one plain array with a single value; else NULL. */
const struct map *maps_single_value(const struct map_set *maps, uint64_t mask);

/* The lowest map of a mask that is not empty. Loops go on with mask &= mask - 1. */
static inline const struct map *maps_first(const struct map_set *maps, uint64_t mask)
{
    return &maps->maps[__builtin_ctzll(mask)];
}
