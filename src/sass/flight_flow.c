/* Follows what is in flight along every path of a function. A state is kept only at labels. */
#include "sass/flight.h"
#include "sass/flow_graph.h"

struct label {
    struct sass_flight flight;
    bool reached, stale;
    size_t first_site;
};

/* What has been written by some path, at a site. */
struct written {
    struct sass_set before, after;
};

struct walk {
    const struct sass_graph *graph;
    struct sass_found_site *sites;
    size_t site_count;
    struct written *written;
    struct label *labels;
    uint32_t *label_of;          /* each block that is one */
    struct label jumps, returns; /* all of them, taken together */
    struct sass_set warpgroup;   /* the operands of every wgmma */
};

static void merge(struct label *label, const struct sass_flight *flight)
{
    label->stale |= sass_flight_join(&label->flight, flight) || !label->reached;
    label->reached = true;
}

static struct label *label_at(const struct walk *walk, uint32_t block)
{
    return &walk->labels[walk->label_of[block]];
}

static void merge_from_outside(struct label *label)
{
    struct sass_flight flight = {0};

    sass_flight_enter(&flight);
    merge(label, &flight);
}

static bool is_site(const struct walk *walk, size_t site, uint32_t at)
{
    return site < walk->site_count && walk->sites[site].at == at;
}

/* The last visit to a site is the one that counts, since states only grow. */
static size_t run_block(struct walk *walk, const struct sass_block *block,
                        struct sass_flight *flight, size_t site)
{
    const struct sass_word *words = walk->graph->function->words;

    for (uint32_t at = block->first; at < block->end; at++) {
        sass_flight_wait(flight, words[at]);
        for (size_t i = site; is_site(walk, i, at); i++) {
            sass_flight_describe(flight, &walk->warpgroup, &walk->sites[i].before);
            walk->written[i].before = flight->written;
        }
        sass_flight_issue(flight, words[at], &walk->graph->operands[at]);
        for (; is_site(walk, site, at); site++) {
            sass_flight_describe(flight, &walk->warpgroup, &walk->sites[site].after);
            walk->written[site].after = flight->written;
        }
    }
    return site;
}

static void transfer(struct walk *walk, uint32_t index, const struct sass_flight *flight)
{
    const struct sass_block *block = &walk->graph->blocks[index];

    switch (block->transfer) {
    case TRANSFER_BRANCH:
    case TRANSFER_CALL:
        merge(label_at(walk, block->target), flight);
        break;
    case TRANSFER_FAR_CALL:
        merge(label_at(walk, index + 1), flight);
        merge_from_outside(label_at(walk, index + 1));
        break;
    case TRANSFER_RETURN:
        merge(&walk->returns, flight);
        break;
    case TRANSFER_TABLE:
        merge(&walk->jumps, flight);
        break;
    default:
        break;
    }
}

static void run_from(struct walk *walk, uint32_t index)
{
    const struct sass_block *blocks = walk->graph->blocks;
    struct label *label = label_at(walk, index);
    struct sass_flight flight = label->flight;
    size_t site = label->first_site;

    label->stale = false;
    do {
        site = run_block(walk, &blocks[index], &flight, site);
        transfer(walk, index, &flight);
        if (!blocks[index].falls_through)
            return;
    } while (!blocks[++index].is_label);
    merge(label_at(walk, index), &flight);
}

static bool pass(struct walk *walk)
{
    bool after_jumps = walk->jumps.stale, after_returns = walk->returns.stale, ran = false;

    walk->jumps.stale = walk->returns.stale = false;
    for (uint32_t index = 0; index < walk->graph->block_count; index++) {
        const struct sass_block *block = &walk->graph->blocks[index];

        if (!block->is_label)
            continue;

        struct label *label = label_at(walk, index);
        if (block->is_jump_target && (after_jumps || walk->jumps.stale))
            merge(label, &walk->jumps.flight);
        if (block->follows_call && (after_returns || walk->returns.stale))
            merge(label, &walk->returns.flight);
        if (label->stale) {
            run_from(walk, index);
            ran = true;
        }
    }
    return ran;
}

static bool settle(struct walk *walk)
{
    for (unsigned i = 0; i < SASS_MAX_PASSES; i++)
        if (!pass(walk))
            return true;
    return false;
}

/* A call through a pointer may lead to any subroutine, and to code that nothing else reaches. */
static void enter_subroutines(struct walk *walk)
{
    const struct sass_graph *graph = walk->graph;

    for (uint32_t index = 0; index < graph->block_count; index++) {
        const struct sass_block *block = &graph->blocks[index];

        if (block->is_label && !label_at(walk, index)->reached)
            merge_from_outside(label_at(walk, index));
        if (block->transfer == TRANSFER_CALL && graph->has_far_calls)
            merge_from_outside(label_at(walk, block->target));
    }
}

/* Returns their number. One more stands for the end of the code. */
static uint32_t number_labels(struct walk *walk)
{
    uint32_t count = 0;

    for (uint32_t index = 0; index <= walk->graph->block_count; index++) {
        walk->label_of[index] = count;
        count += walk->graph->blocks[index].is_label;
    }
    return count + 1;
}

static void prepare(struct walk *walk)
{
    const struct sass_graph *graph = walk->graph;
    size_t site = 0;

    for (uint32_t index = 0; index < graph->block_count; index++) {
        while (site < walk->site_count && walk->sites[site].at < graph->blocks[index].first)
            site++;
        if (graph->blocks[index].is_label)
            label_at(walk, index)->first_site = site;
    }
    for (size_t at = 0; at < graph->function->count; at++)
        if (graph->operands[at].unit == UNIT_WARPGROUP) {
            sass_set_add_reads(&walk->warpgroup, &graph->operands[at]);
            sass_set_add_writes(&walk->warpgroup, &graph->operands[at]);
        }
    if (graph->function->is_kernel)
        merge(label_at(walk, 0), &(struct sass_flight){0});
    else
        merge_from_outside(label_at(walk, 0));
}

static int follow(struct walk *walk)
{
    prepare(walk);
    if (!settle(walk))
        return -ELOOP;
    enter_subroutines(walk);
    if (!settle(walk))
        return -ELOOP;

    /* Guarded writes do not kill, which would leave their registers live from the kernel's start.
     */
    for (size_t i = 0; i < walk->site_count; i++) {
        sass_set_intersect(&walk->sites[i].before.live, &walk->written[i].before);
        sass_set_intersect(&walk->sites[i].after.live, &walk->written[i].after);
    }
    return 0;
}

int sass_find_in_flight(const struct sass_graph *graph, struct sass_analysis *analysis)
{
    struct walk walk = {
        .graph = graph,
        .sites = analysis->sites.items,
        .site_count = analysis->sites.count,
        .written = calloc(analysis->sites.count + 1, sizeof *walk.written),
        .label_of = calloc(graph->block_count + 1, sizeof *walk.label_of),
    };

    if (walk.label_of)
        walk.labels = calloc(number_labels(&walk), sizeof *walk.labels);

    int status = walk.written && walk.labels ? follow(&walk) : -ENOMEM;
    free(walk.written);
    free(walk.label_of);
    free(walk.labels);
    return status;
}
