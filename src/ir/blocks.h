/* The program as basic blocks, between the verifier's steps and the list that a warp runs. */
#pragma once

#include "base/arena.h"
#include "ir/lower.h"

/* The successor of lanes that are done. */
#define BLOCK_END UINT32_MAX

struct block {
    uint32_t first_step, step_count; /* unreached steps among them are skipped */
    uint32_t next, target;           /* target is taken where test holds; equal if there is none */
    uint32_t predecessor_count;
    uint32_t loop_last; /* in a loop's header, its last block; else 0 */
    bool ends_loop, in_loop;

    /* Set by lowering. */
    uint32_t first_insn, insn_count; /* in the builder */
    ir_insn_list copies;             /* hand values on to the successors; run after the body */
    struct ir_test test;
    bool is_rare;
};

/* Block 0 is empty and leads to the first step. The order is that of the steps. */
typedef VEC(struct block) block_list;

/* Each returns false when out of room (see struct ir_builder).
 * literal is as in struct ir_options. */
bool blocks_find(const struct verified_program *program, bool literal, block_list *out);
/* The two ways to lower. The first makes better code, and also fails if a loop does not settle. */
bool blocks_lower_joined(block_list *blocks, const struct verified_program *program,
                         struct lowering *lowering);
bool blocks_lower_apart(block_list *blocks, const struct verified_program *program,
                        struct lowering *lowering);
/* Joins the blocks into one list, with the instructions that enable the right lanes for each. */
bool blocks_linearise(const block_list *blocks, struct lowering *lowering, struct ir_program *out);
void blocks_free(block_list *blocks);

/* What both ways share. Starting forgets any earlier lowering. */
void blocks_start_lowering(block_list *blocks, struct lowering *lowering);
void block_lower_steps(struct block *block, const struct verified_program *program,
                       struct lowering *lowering);

/* After lowering, cuts from the program the side of each branch that a constant test rules out.
 * Returns whether there was any; the blocks must then be found again. */
bool blocks_decide(const block_list *blocks, struct ir_builder *builder,
                   struct verified_program *program);

/* Removes what has no effect, and jumps that skip too little to pay. */
bool ir_prune(struct ir_program *program);
/* Gives a variant its final form. */
bool ir_tidy(struct ir_program *program);
