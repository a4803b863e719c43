#include "race/steps.h"

void race_order_join(struct race_order *order, struct race_clock *clock,
                     const struct race_clock *earlier, enum race_strength strength)
{
    if (!race_clock_join(clock, earlier, strength))
        order->lost_edge = true;
}

bool race_order_open_between(const struct race_order *order, uint64_t after, uint64_t until)
{
    for (uint32_t chain = 0; chain < order->chain_count; chain++) {
        const struct race_step *step = TAILQ_FIRST(&order->chains[chain].open);

        while (step && step->tick <= after)
            step = TAILQ_NEXT(step, open_link);
        if (step && step->tick <= until)
            return true;
    }
    return false;
}

/* Once nothing holds a chain's steps, no comparison can show that a newcomer does not follow them.
 */
static bool can_extend(const struct race_order *order, uint32_t chain,
                       const struct race_clock *clock)
{
    if (chain >= order->chain_count)
        return false;
    return !order->chains[chain].steps ||
           race_clock_follows(clock, chain, order->chains[chain].last_tick) == RACE_GUARANTEED;
}

/* Returns RACE_MAX_CHAINS if there is none. */
static uint32_t choose_chain(struct race_order *order, const struct race_timeline *timeline)
{
    uint32_t chain = 0;

    if (can_extend(order, timeline->last_chain, &timeline->clock))
        return timeline->last_chain;
    while (chain < order->chain_count && !can_extend(order, chain, &timeline->clock))
        chain++;
    if (chain == order->chain_count && chain < RACE_MAX_CHAINS) {
        TAILQ_INIT(&order->chains[chain].open);
        order->chain_count++;
    }
    return chain;
}

struct race_step *race_step_open(struct race_order *order, struct race_timeline *timeline,
                                 struct race_origin origin)
{
    uint32_t chain = order->lost_edge ? RACE_MAX_CHAINS : choose_chain(order, timeline);
    struct race_step *step = chain < RACE_MAX_CHAINS ? malloc(sizeof *step) : NULL;
    uint64_t tick = ++order->last_tick;

    if (!step) {
        order->refused_steps++;
        return NULL;
    }
    *step = (struct race_step){.origin = origin, .chain = chain, .references = 1, .tick = tick};
    if (!race_clock_join(&step->clock, &timeline->clock, RACE_GUARANTEED) ||
        !race_clock_advance(&step->clock, chain, tick) ||
        !race_clock_advance(&timeline->clock, chain, tick)) {
        race_clock_free(&step->clock);
        free(step);
        order->refused_steps++;
        return NULL;
    }
    timeline->last_chain = chain;
    order->chains[chain].last_tick = tick;
    order->chains[chain].steps++;
    TAILQ_INSERT_TAIL(&order->chains[chain].open, step, open_link);
    return step;
}

void race_step_close(struct race_order *order, struct race_step *step)
{
    if (!step)
        return;
    TAILQ_REMOVE(&order->chains[step->chain].open, step, open_link);
    race_step_drop(order, step);
}

void race_step_hold(struct race_step *step)
{
    step->references++;
}

void race_step_drop(struct race_order *order, struct race_step *step)
{
    if (--step->references)
        return;
    order->chains[step->chain].steps--;
    race_clock_free(&step->clock);
    free(step);
}

bool race_step_is_settled(const struct race_order *order, const struct race_step *step)
{
    for (uint32_t chain = 0; chain < order->chain_count; chain++) {
        const struct race_step *oldest = TAILQ_FIRST(&order->chains[chain].open);

        if (oldest && race_clock_follows(&step->clock, chain, oldest->tick) != RACE_UNORDERED)
            return false;
    }
    return true;
}
