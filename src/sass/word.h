/* sm_90 instructions as stored: 128 bits, numbered from 0. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct sass_word {
    uint64_t low, high;
};

typedef VEC(struct sass_word) sass_text;

struct sass_field {
    uint8_t first, width;
};

#define SASS_FIELD(first, width) ((struct sass_field){first, width})
#define SASS_OPCODE SASS_FIELD(0, 12)
#define SASS_OPERATION SASS_FIELD(0, 9) /* the opcode without the form of its operands */
#define SASS_GUARD SASS_FIELD(12, 4)
#define SASS_STALL SASS_FIELD(105, 4)
#define SASS_NO_YIELD SASS_FIELD(109, 1)
#define SASS_WRITE_BARRIER SASS_FIELD(110, 3)
#define SASS_READ_BARRIER SASS_FIELD(113, 3)
#define SASS_WAIT_MASK SASS_FIELD(116, 6)
#define SASS_REUSE SASS_FIELD(122, 4)

enum { SASS_OPCODE_EXIT = 0x94d };
enum { SASS_ALWAYS = 7, SASS_NEVER = 15 }; /* PT and !PT in a 4-bit field */

static inline uint64_t sass_get(struct sass_word word, struct sass_field field)
{
    unsigned __int128 bits = (unsigned __int128)word.high << 64 | word.low;

    return (uint64_t)(bits >> field.first) & UINT64_MAX >> (64 - field.width);
}

/* Keeps the low bits of a value that is too wide, as a negative one is. */
static inline void sass_set(struct sass_word *word, struct sass_field field, uint64_t value)
{
    unsigned __int128 mask = (unsigned __int128)(UINT64_MAX >> (64 - field.width)) << field.first;
    unsigned __int128 bits = (unsigned __int128)word->high << 64 | word->low;

    bits = (bits & ~mask) | ((unsigned __int128)value << field.first & mask);
    *word = (struct sass_word){(uint64_t)bits, (uint64_t)(bits >> 64)};
}
