#include "checker/holds.h"

#include "agent/agent.h"
#include "base/util.h"
#include "checker/allocations.h"
#include "checker/checker.h"
#include "checker/holds_areas.h"
#include "checker/holds_faults.h"
#include "checker/libc_stdio.h"
#include "checker/publish.h"

/* Why nothing can be watched, or NULL. */
static const char *general_refusal;
static _Atomic bool may_share_heap, always_spares_heap;

void holds_start(void)
{
    static const char *const methods[] = {"nothing", "mprotect", "protection keys"};

    if (checker.options.watch == WATCH_NONE) {
        general_refusal = "--watch is none";
        return;
    }
    enum hostwatch_method method = faults_start();

    if (!method)
        general_refusal = "this system cannot step through a protected page";
    else if (!libc_guard_streams())
        agent_log("race: the C library's streams are not guarded against protected buffers");
    agent_log("race: host memory is watched by %s", methods[method]);
}

static const char *admit(struct race_region region)
{
    static const char *const refusals[] = {
        [HOSTWATCH_STACK] = "it lies on a stack or in thread-local storage",
        [HOSTWATCH_UNUSUAL] = "it is executable, not mapped, or of mixed rights",
        [HOSTWATCH_FRAGILE] = "Linux 5.9 to 5.18 would copy its pinned pages",
    };
    enum hostwatch_memory memory = region.kind == RACE_REGISTERED
                                       ? hostwatch_inspect(region.start, region.size)
                                       : HOSTWATCH_WRITABLE;

    if (refusals[memory])
        return refusals[memory];
    return hostwatch_admit(region.start, region.size, memory == HOSTWATCH_READ_ONLY)
               ? NULL
               : "no table could be made for its pages";
}

static void expose(struct area *area)
{
    if (!area || area->is_exposed)
        return;
    area->is_exposed = true;
    area->exposed_at = checker.order->last_tick;
    area_refresh(area);
}

static void spare_shared_pages(const struct area *area)
{
    if (!area->is_registered)
        return;
    if (area->start % X86_PAGE)
        hostwatch_spare(area->start, 1, HOSTWATCH_UNSAFE);
    if ((area->start + area->size) % X86_PAGE)
        hostwatch_spare(area->start + area->size, 1, HOSTWATCH_UNSAFE);
}

bool holds_may_share_heap(void)
{
    return may_share_heap;
}

void holds_spare_heap(bool for_good)
{
    if (for_good)
        always_spares_heap = true;
    if (!may_share_heap || !checker_is_running() || thread_depth_inside || agent_is_inside())
        return;
    checker_lock();
    vec_for_each (area, &areas.list)
        spare_shared_pages(*area);
    checker_unlock();
}

bool holds_are_awaited(uint64_t address)
{
    const struct area *area = area_holding(address);

    return area && !area->refusal && !area_is_pending_at(area, address);
}

void holds_admit(struct race_region region, bool exposed)
{
    struct area *area = area_create(region.start, region.size);

    if (!area) {
        publish_unchecked(1, "host allocations for whose watch memory ran out");
        return;
    }
    area->refusal = general_refusal ? general_refusal : admit(region);
    if (area->refusal)
        agent_log("race: host memory at %#lx is not watched: %s", region.start, area->refusal);
    area->is_registered = region.kind == RACE_REGISTERED;
    if (general_refusal)
        return;
    if (area->is_registered && (region.start | region.size) % X86_PAGE)
        may_share_heap = true;
    if (always_spares_heap)
        spare_shared_pages(area);
    if (exposed || checker.options.watch == WATCH_ALL)
        expose(area);
    area_refresh(area);
}

void holds_expose(uint64_t address)
{
    expose(area_holding(address));
}

static void report_refusal(const struct area *area)
{
    publish_unchecked(1, "uses of host memory that is not watched: %s", area->refusal);
}

void holds_add_range(struct race_step *step, uint64_t start, uint64_t size, bool writes)
{
    uint64_t end = start + min_u64(size, UINT64_MAX - start);

    for (size_t i = areas_from(start); step && size && i < areas.list.count; i++) {
        struct area *area = areas.list.items[i];

        if (area->start >= end || step_is_over(step, step_is_followed_by_caller(step)))
            break;
        if (!area->refusal)
            area_hold(area, step, max_u64(start, area->start),
                      min_u64(end, area->start + area->size),
                      writes ? HOSTWATCH_ACCESSES : HOSTWATCH_WRITES);
        else if (!step_is_followed_by_caller(step))
            report_refusal(area);
    }
}

static void hold_exposed(struct race_step *step)
{
    struct hold *hold = NULL;

    vec_for_each (kernel, &areas.kernels)
        if (kernel->step->chain == step->chain)
            hold = kernel;
    if (!hold && !(hold = vec_extend(&areas.kernels, 1))) {
        publish_unchecked(1, "launches for whose watch memory ran out");
        return;
    }
    if (!hold->step || hold->step->tick < step->tick)
        hold_pass_to(hold, step);
    if (areas.awaits_kernel)
        areas_refresh();
}

void holds_add_kernel(struct race_step *step, const void *parameters, size_t size)
{
    if (!step)
        return;
    hold_exposed(step);
    for (size_t at = 0; areas.list.count && at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;

        memcpy(&word, (const char *)parameters + at, sizeof word);
        word = allocations_canonical(word);
        struct area *area =
            hostwatch_within(&hostwatch_admitted, word, 1) ? area_holding(word) : NULL;

        if (!area || area->refusal || area->is_exposed ||
            area->namings[area->naming_count % KEPT_NAMINGS] == step->tick)
            continue;
        area->namings[++area->naming_count % KEPT_NAMINGS] = step->tick;
        area_hold(area, step, area->start, area->start + area->size, HOSTWATCH_ACCESSES);
    }
}

/* A kernel from before the oldest kept naming is taken to be like those after it. */
static bool was_watched_for(const struct area *area, const struct race_step *step)
{
    for (size_t i = 0; i < KEPT_NAMINGS; i++)
        if (area->namings[i] == step->tick)
            return true;
    return (area->is_exposed && step->tick > area->exposed_at) ||
           step->tick < area->namings[(area->naming_count + 1) % KEPT_NAMINGS];
}

void holds_note_footprint(const struct race_step *step, const struct race_bytes *bytes, bool writes)
{
    uint64_t address = 0;

    while (step && race_bytes_next(bytes, address, &address)) {
        size_t index = areas_from(address);

        if (index == areas.list.count)
            break;
        struct area *area = areas.list.items[index];

        if (address < area->start) {
            address = area->start;
            continue;
        }
        address = area->start + area->size;
        if (step->tick <= area->admitted_at)
            continue;
        if (area->refusal) {
            report_refusal(area);
        } else if (!was_watched_for(area, step)) {
            publish_unchecked(1,
                              "launches that %s host memory that was not watched: its address "
                              "was in no parameter; try --watch all",
                              writes ? "wrote" : "read");
            expose(area);
        }
    }
}
