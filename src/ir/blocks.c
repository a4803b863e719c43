#include "ir/blocks.h"

#include <string.h>

struct step_links {
    uint32_t next, target; /* equal unless lanes can part here */
    uint32_t predecessor_count;
    uint32_t block;
    bool is_header; /* of a loop that is ever repeated */
    bool ends_loop;
};

static void link_steps(const struct verified_program *program, bool literal,
                       struct step_links *links)
{
    for (uint32_t at = 0; at < program->step_count; at++) {
        const struct verified_step *step = &program->steps[at];
        struct step_links *own = &links[at];

        if (!step->reached)
            continue;
        own->next = step->next;
        own->target = step->target;
        if (step->insn.kind != EBPF_BRANCH || (step->target == STEP_NONE && !literal))
            own->target = own->next;
        else if (step->next == STEP_NONE && !literal)
            own->next = own->target;

        uint32_t successors[] = {own->next, own->target == own->next ? STEP_NONE : own->target};
        for (unsigned i = 0; i < 2; i++) {
            if (successors[i] == STEP_NONE)
                continue;
            links[successors[i]].predecessor_count++;
            if (successors[i] <= at) {
                links[successors[i]].is_header = true;
                links[program->steps[successors[i]].loop_last].ends_loop = true;
            }
        }
    }
}

/* Also gives unreached steps the block before them, where their loops end. */
static bool split(const struct verified_program *program, struct step_links *links,
                  block_list *blocks)
{
    struct block *block = vec_extend(blocks, 1);
    uint32_t continues_at = STEP_NONE;

    for (uint32_t at = 0; block && at < program->step_count; at++) {
        struct step_links *own = &links[at];

        if (program->steps[at].reached) {
            if (at != continues_at || own->predecessor_count != 1 || block->ends_loop) {
                block = vec_extend(blocks, 1);
                if (!block)
                    break;
                block->first_step = at;
                block->predecessor_count = own->predecessor_count + (at == 0);
            }
            block->step_count = at + 1 - block->first_step;
            continues_at = own->next == own->target ? own->next : STEP_NONE;
        }
        own->block = blocks->count - 1;
        block->ends_loop |= own->ends_loop;
    }
    return block;
}

static uint32_t block_of(const struct step_links *links, uint32_t step)
{
    return step == STEP_NONE ? BLOCK_END : links[step].block;
}

static void link_blocks(const struct verified_program *program, const struct step_links *links,
                        block_list *blocks)
{
    uint32_t loops_last_until = 0;

    blocks->items[0].next = blocks->items[0].target = block_of(links, 0);
    for (uint32_t index = 1; index < blocks->count; index++) {
        struct block *block = &blocks->items[index];
        const struct step_links *last = &links[block->first_step + block->step_count - 1];

        block->next = block_of(links, last->next);
        block->target = block_of(links, last->target);
        if (links[block->first_step].is_header)
            block->loop_last = block_of(links, program->steps[block->first_step].loop_last);
        if (block->loop_last > loops_last_until)
            loops_last_until = block->loop_last;
        block->in_loop = index <= loops_last_until;
    }
}

bool blocks_find(const struct verified_program *program, bool literal, block_list *out)
{
    struct step_links *links = calloc(program->step_count, sizeof *links);
    bool found = false;

    if (links) {
        link_steps(program, literal, links);
        found = split(program, links, out);
    }
    if (found)
        link_blocks(program, links, out);
    free(links);
    return found;
}

void blocks_start_lowering(block_list *blocks, struct lowering *lowering)
{
    bool literal = lowering->builder.literal;

    ir_builder_free(&lowering->builder);
    lowering->builder = (struct ir_builder){.literal = literal};
    memset(lowering->variables, 0, lowering->variable_count * sizeof *lowering->variables);
    lower_set(lowering, 1, ir_wide_constant(address_make(SPACE_CONTEXT, 0)));
    vec_for_each (block, blocks)
        block->copies.count = 0;
}

void block_lower_steps(struct block *block, const struct verified_program *program,
                       struct lowering *lowering)
{
    const struct verified_step *steps = &program->steps[block->first_step];

    lowering->is_rare = false;
    if (!block->step_count)
        lower_prologue(lowering, program);
    for (uint32_t i = 0; i < block->step_count && !lowering->builder.out_of_room; i++)
        if (steps[i].reached)
            lower_step(lowering, &steps[i]);
    block->is_rare = lowering->is_rare;
    if (block->target != block->next)
        block->test = lower_branch_test(lowering, &steps[block->step_count - 1]);
}

void blocks_free(block_list *blocks)
{
    vec_for_each (block, blocks)
        vec_free(&block->copies);
    vec_free(blocks);
}
