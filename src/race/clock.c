#include "race/clock.h"

#include "base/util.h"

struct race_ticks race_clock_at(const struct race_clock *clock, size_t chain)
{
    return chain < clock->chains.count ? clock->chains.items[chain] : (struct race_ticks){0};
}

enum race_strength race_clock_follows(const struct race_clock *clock, size_t chain, uint64_t tick)
{
    struct race_ticks behind = race_clock_at(clock, chain);

    if (behind.guaranteed >= tick)
        return RACE_GUARANTEED;
    return behind.possible >= tick ? RACE_UNGUARANTEED : RACE_UNORDERED;
}

static bool widen(struct race_clock *clock, size_t chains)
{
    return clock->chains.count >= chains ||
           vec_extend(&clock->chains, chains - clock->chains.count);
}

bool race_clock_join(struct race_clock *clock, const struct race_clock *earlier,
                     enum race_strength strength)
{
    if (strength == RACE_UNORDERED)
        return true;
    if (!widen(clock, earlier->chains.count))
        return false;
    for (size_t chain = 0; chain < earlier->chains.count; chain++) {
        struct race_ticks *ticks = &clock->chains.items[chain];
        struct race_ticks other = earlier->chains.items[chain];

        ticks->possible = max_u64(ticks->possible, other.possible);
        if (strength == RACE_GUARANTEED)
            ticks->guaranteed = max_u64(ticks->guaranteed, other.guaranteed);
    }
    return true;
}

bool race_clock_advance(struct race_clock *clock, size_t chain, uint64_t tick)
{
    if (!widen(clock, chain + 1))
        return false;
    clock->chains.items[chain] = (struct race_ticks){tick, tick};
    return true;
}

void race_clock_free(struct race_clock *clock)
{
    vec_free(&clock->chains);
}
