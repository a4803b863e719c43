/* Instructions to their 128 bits. */
#pragma once

#include "sass/insn.h"

#define SASS_DST SASS_FIELD(16, 8)
#define SASS_IMMEDIATE SASS_FIELD(32, 32)
#define SASS_CONSTANT_OFFSET SASS_FIELD(38, 16)
#define SASS_PREDICATE_IN SASS_FIELD(87, 4)

/* Registers must be real ones. A branch's offset counts instructions from the branch itself. */
struct sass_word sass_encode(const struct sass_insn *insn);

/* Adds to the distance of a branch, which counts instructions. */
void sass_lengthen_branch(struct sass_word *word, int64_t by);

void sass_set_stall(struct sass_word *word, unsigned stall);
