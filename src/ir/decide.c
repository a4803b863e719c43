/* Takes out the paths that constants rule out. The verifier has followed them all, as it judges a
 * probe once for every shape of site. */
#include "ir/blocks.h"
#include "ir/simplify.h"

static bool is_decided(struct ir_builder *builder, struct ir_test test, bool *holds)
{
    struct ir_insn choice = ir_conditional(IR_SELECT, test);

    choice.src[4] = ir_constant(1);
    ir_simplify(builder, &choice);
    *holds = choice.src[0].bits;
    return choice.op == IR_MOV && !choice.src[0].is_value;
}

/* A loop may be entered in its middle, so its header can be found late. */
static void mark_reached(struct verified_program *program)
{
    struct verified_step *steps = program->steps;

    for (uint32_t at = 1; at < program->step_count; at++)
        steps[at].reached = false;
    for (uint32_t at = 0, resume; at < program->step_count; at = resume) {
        const uint32_t successors[] = {steps[at].next, steps[at].target};

        resume = at + 1;
        for (unsigned i = 0; steps[at].reached && i < 2; i++) {
            if (successors[i] == STEP_NONE || steps[successors[i]].reached)
                continue;
            steps[successors[i]].reached = true;
            resume = successors[i] < resume ? successors[i] : resume;
        }
    }
}

bool blocks_decide(const block_list *blocks, struct ir_builder *builder,
                   struct verified_program *program)
{
    bool any = false, holds;

    ir_start_run(builder);
    vec_for_each (block, blocks) {
        if (block->next == block->target || !is_decided(builder, block->test, &holds))
            continue;

        struct verified_step *branch = &program->steps[block->first_step + block->step_count - 1];
        *(holds ? &branch->next : &branch->target) = STEP_NONE;
        any = true;
    }
    if (any)
        mark_reached(program);
    return any;
}
