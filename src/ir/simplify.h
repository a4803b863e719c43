/* What the builder knows about arithmetic. */
#pragma once

#include "ir/build.h"

/* Rewrites the instruction to a cheaper one; to IR_MOV if there is nothing to compute. */
void ir_simplify(const struct ir_builder *builder, struct ir_insn *insn);

/* The largest that its result can be. Small bounds are what make high words vanish. */
uint32_t ir_result_bound(const struct ir_builder *builder, const struct ir_insn *insn);

/* A test of what an IR_SELECT chose, as the test that made the choice where that is the same. */
struct ir_test ir_simplify_test(const struct ir_builder *builder, struct ir_test test);
