/* Branches and loops inside one step. The warp stays together: they only choose which lanes are
 * enabled, and code in which none is may still run. They nest, and end with the lanes they began
 * with.
 *
 * An operand computed inside is of no use outside, so results leave through variables. Nothing
 * inside may store to the stack or set a register of the probe. */
#pragma once

#include "ir/build.h"

struct ir_variable {
    uint32_t number;
};

struct ir_variable ir_variable(struct ir_builder *builder, struct ir_operand initial);
/* What it holds now; later assignments leave the result as it is. */
struct ir_operand ir_read(struct ir_builder *builder, struct ir_variable variable);
/* In the enabled lanes. */
void ir_assign(struct ir_builder *builder, struct ir_variable variable, struct ir_operand value);

struct ir_branch {
    struct ir_test test;
    struct ir_operand outer; /* not 0 in the lanes that were enabled before */
    uint32_t first_insn, label;
};

/* The warp jumps over a body that no lane wants, if that is long enough to pay. */
struct ir_branch ir_if(struct ir_builder *builder, struct ir_test test);
/* The same, for a body that is worth a jump however short it is. */
struct ir_branch ir_if_rarely(struct ir_builder *builder, struct ir_test test);
void ir_else(struct ir_builder *builder, struct ir_branch *branch);
void ir_end_if(struct ir_builder *builder, const struct ir_branch *branch);

struct ir_loop {
    struct ir_operand round; /* from 0 */
    struct ir_operand outer;
    struct ir_variable rounds;
    uint32_t max_rounds, first_insn, label;
    uint32_t exits[4], exit_count;
};

/* Each lane makes at least one round and at most max_rounds. */
struct ir_loop ir_loop(struct ir_builder *builder, uint32_t max_rounds);
/* Lanes where the test fails leave the loop here. Only in its own body, not in a branch there. */
void ir_loop_while(struct ir_builder *builder, struct ir_loop *loop, struct ir_test test);
void ir_end_loop(struct ir_builder *builder, const struct ir_loop *loop);
