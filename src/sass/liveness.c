/* Which registers and predicates a later instruction may read. Each lane is followed alone: what
 * other lanes take from it, by a shuffle or a matrix operation, is an operand of its own too. */
#include "sass/flow_graph.h"

struct block_sets {
    struct sass_set used, killed; /* by the block's own instructions */
    struct sass_set live;         /* at its start */
    struct sass_set arguments;    /* of those, what may be read before the next return */
};

struct liveness {
    const struct sass_graph *graph;
    struct block_sets *blocks;
    struct sass_set at_jump_targets, after_returns;
    bool stops_at_returns;
};

static void add_uses(struct sass_set *set, const struct sass_operands *operands)
{
    if (!operands->known)
        *set = SASS_EVERYTHING;
    sass_set_add_reads(set, operands);
    set->predicates |= operands->guard;
}

static void step_back(struct sass_set *live, const struct sass_operands *operands)
{
    if (operands->kills)
        sass_set_remove_writes(live, operands);
    add_uses(live, operands);
}

static void summarise(const struct sass_graph *graph, const struct sass_block *block,
                      struct block_sets *sets)
{
    for (uint32_t at = block->end; at-- > block->first;) {
        step_back(&sets->used, &graph->operands[at]);
        if (graph->operands[at].kills)
            sass_set_add_writes(&sets->killed, &graph->operands[at]);
    }
}

static bool leaves_section(const struct sass_graph *graph, const struct sass_block *block)
{
    enum { BIT_ABSOLUTE = 85 };

    return !graph->function->is_kernel ||
           sass_bit(graph->function->words[block->end - 1], BIT_ABSOLUTE);
}

/* Of what is live in a subroutine for the sake of its callers, a call takes only its own share.
 * Other sections own everything: ptxas bends the ABI between functions that it compiles together.
 */
static struct sass_set live_at_end(const struct liveness *liveness, uint32_t index)
{
    const struct sass_block *block = &liveness->graph->blocks[index];
    const struct block_sets *target = &liveness->blocks[block->target];
    const struct sass_set *next = &liveness->blocks[index + 1].live;
    struct sass_set live = {0};

    switch (block->transfer) {
    case TRANSFER_BRANCH:
        live = target->live;
        if (liveness->stops_at_returns && block[1].follows_call)
            sass_set_join(&live, next);
        break;
    case TRANSFER_CALL:
        live = target->live;
        if (liveness->stops_at_returns) {
            sass_set_join(&live, next);
        } else {
            sass_set_intersect(&live, next);
            sass_set_join(&live, &target->arguments);
        }
        break;
    case TRANSFER_FAR_CALL:
        return SASS_EVERYTHING;
    case TRANSFER_RETURN:
        if (!liveness->stops_at_returns)
            live =
                leaves_section(liveness->graph, block) ? SASS_EVERYTHING : liveness->after_returns;
        break;
    case TRANSFER_TABLE:
        live = liveness->at_jump_targets;
        break;
    default:
        break;
    }
    if (block->falls_through)
        sass_set_join(&live, next);
    return live;
}

static bool pass(struct liveness *liveness)
{
    bool changed = false;

    for (uint32_t index = liveness->graph->block_count; index--;) {
        const struct sass_block *block = &liveness->graph->blocks[index];
        struct block_sets *sets = &liveness->blocks[index];
        struct sass_set live = live_at_end(liveness, index);

        sass_set_subtract(&live, &sets->killed);
        sass_set_join(&live, &sets->used);
        if (!sass_set_join(&sets->live, &live))
            continue;
        changed = true;
        if (block->follows_call)
            sass_set_join(&liveness->after_returns, &live);
        if (block->is_jump_target)
            sass_set_join(&liveness->at_jump_targets, &live);
    }
    return changed;
}

static bool settle(struct liveness *liveness)
{
    for (unsigned i = 0; i < SASS_MAX_PASSES; i++)
        if (!pass(liveness))
            return true;
    return false;
}

static bool find_arguments(struct liveness *liveness)
{
    liveness->stops_at_returns = true;
    if (!settle(liveness))
        return false;
    for (uint32_t i = 0; i < liveness->graph->block_count; i++) {
        liveness->blocks[i].arguments = liveness->blocks[i].live;
        liveness->blocks[i].live = (struct sass_set){0};
    }
    *liveness = (struct liveness){.graph = liveness->graph, .blocks = liveness->blocks};
    return true;
}

static void fill_sites(const struct liveness *liveness, struct sass_analysis *analysis)
{
    const struct sass_graph *graph = liveness->graph;
    uint32_t index = graph->block_count, at = graph->function->count;
    struct sass_set live = {0}; /* before instruction at */

    for (size_t i = analysis->sites.count; i--;) {
        struct sass_found_site *site = &analysis->sites.items[i];

        if (site->at < graph->blocks[index].first) {
            while (site->at < graph->blocks[index].first)
                index--;
            live = live_at_end(liveness, index);
            at = graph->blocks[index].end;
        }
        while (at > site->at + 1)
            step_back(&live, &graph->operands[--at]);
        site->before.live = site->after.live = live;
        step_back(&site->before.live, &graph->operands[site->at]);
    }
}

int sass_find_live(const struct sass_graph *graph, struct sass_analysis *analysis)
{
    struct liveness liveness = {.graph = graph,
                                .blocks = calloc(graph->block_count + 1, sizeof *liveness.blocks)};

    if (!liveness.blocks)
        return -ENOMEM;
    for (uint32_t i = 0; i < graph->block_count; i++)
        summarise(graph, &graph->blocks[i], &liveness.blocks[i]);

    bool settled = (!graph->has_calls || find_arguments(&liveness)) && settle(&liveness);
    if (settled)
        fill_sites(&liveness, analysis);
    free(liveness.blocks);
    return settled ? 0 : -ELOOP;
}
