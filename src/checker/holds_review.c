/* How watches end: by a synchronise, a free, or the number of accesses. */
#include "base/util.h"
#include "checker/checker.h"
#include "checker/holds.h"
#include "checker/holds_areas.h"
#include "checker/holds_faults.h"
#include "checker/publish.h"
#include "driver/clock.h"

static void count_in(struct area *area, uint64_t accesses, enum doubt doubt)
{
    static const char *const doubts[DOUBTS] = {
        [DOUBT_UNDECODED] = "host instructions that could not be decoded",
        [DOUBT_INEXACT] = "reads of watched memory by the C library's string functions",
        [DOUBT_CONTENDED] = "times that threads met on a watched page, where without protection "
                            "keys some accesses go unseen",
    };

    area->accesses += accesses;
    area->lingering_accesses += accesses;
    if (doubt && area_is_pending(area))
        publish_unchecked(1, "%s", doubts[doubt]);
}

/* An access to a neighbour counts for those whose watch has made it fault. */
static void count(uint64_t address, uint64_t accesses, enum doubt doubt)
{
    struct area *own = area_holding(address);
    uint64_t page = address - address % X86_PAGE;

    if (own && area_is_watched(own)) {
        count_in(own, accesses, doubt);
        return;
    }
    for (size_t i = areas_from(page);
         i < areas.list.count && areas.list.items[i]->start < page + X86_PAGE; i++)
        if (area_is_watched(areas.list.items[i]))
            count_in(areas.list.items[i], accesses, doubt == DOUBT_CONTENDED ? doubt : DOUBT_NONE);
}

static void take_news(void)
{
    faults_take(count);
    uint64_t lapses = hostwatch_take_lapses();

    if (lapses)
        publish_unchecked(lapses, "watched pages that had to be left open: they hold a lock or a "
                                  "signal stack, or their protection could not be changed");
}

/* Whether the hold can go. `begins` is set if it lingers from now on. */
static bool advance(struct hold *hold, bool has_synchronised, bool *begins)
{
    if (!hold->lingers && (has_synchronised ? step_is_followed_by_caller(hold->step)
                                            : step_is_followed_by_some_thread(hold->step)))
        hold->lingers = *begins = true;
    return step_is_over(hold->step, hold->lingers);
}

static void review_area(struct area *area, bool has_synchronised, bool kernel_lingers)
{
    bool begins = kernel_lingers && area->is_exposed;

    for (size_t i = area->holds.count; i--;)
        if (advance(&area->holds.items[i], has_synchronised, &begins))
            area_release(area, i);
    if (begins)
        area->lingering_accesses = 0;
    if (has_synchronised) {
        area->accesses = 0;
        area->is_over_budget = false;
    }
    if (area->lingering_accesses >= LINGERING_ACCESSES) {
        area->lingering_accesses = 0;
        vec_for_each (kernel, &areas.kernels)
            if (kernel->lingers)
                area->lingered_at = max_u64(area->lingered_at, kernel->step->tick);
        for (size_t i = area->holds.count; i--;)
            if (area->holds.items[i].lingers)
                area_release(area, i);
    }
    if (area->accesses > checker.options.host_accesses && !area->is_over_budget &&
        area_is_pending(area)) {
        area->is_over_budget = true;
        publish_unchecked(1,
                          "times that an allocation's watch stopped until the next synchronise, "
                          "after %lu host accesses",
                          checker.options.host_accesses);
    }
}

static void review(bool has_synchronised)
{
    bool kernel_lingers = false;

    take_news();
    for (size_t i = areas.kernels.count; i--;)
        if (advance(&areas.kernels.items[i], has_synchronised, &kernel_lingers)) {
            race_step_drop(checker.order, areas.kernels.items[i].step);
            vec_remove(&areas.kernels, i);
        }
    vec_for_each (area, &areas.list)
        review_area(*area, has_synchronised, kernel_lingers);
    areas_refresh();
}

void holds_review(void)
{
    review(true);
}

/* It has the lock, and is slow where the records lie on watched pages of the heap. */
void holds_tend(void)
{
    enum { REST_FOR_EACH_WORKED = 9, LONGEST_REST_NS = 500000000 };
    static uint64_t rests_until_ns;
    uint64_t begun_ns = clock_now_ns();

    if (begun_ns < rests_until_ns)
        return;
    review(false);
    uint64_t ended_ns = clock_now_ns();

    rests_until_ns =
        ended_ns + min_u64(REST_FOR_EACH_WORKED * (ended_ns - begun_ns), LONGEST_REST_NS);
}

void holds_dismiss(uint64_t start)
{
    struct area *area = area_holding(start);

    if (!area)
        return;
    uint64_t size = area->size;
    bool is_admitted = !area->refusal;

    take_news();
    area_destroy(area);
    if (is_admitted)
        hostwatch_dismiss(start, size);
}

void holds_begin_function(struct race_step *step)
{
    if (step && !vec_push(&areas.functions, step))
        publish_unchecked(1, "host functions for whose watch memory ran out");
    areas_refresh();
}

void holds_end_function(struct race_step *step)
{
    take_news();
    for (size_t i = areas.functions.count; i--;)
        if (areas.functions.items[i] == step)
            vec_remove(&areas.functions, i);
    areas_refresh();
}
