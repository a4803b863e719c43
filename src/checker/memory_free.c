/* The calls that end memory. Another thread may be given the address before the driver returns, so
 * an allocation is taken out before the call, and judged or put back after it. */
#include "checker/checker.h"
#include "checker/memory_calls.h"
#include "checker/memory_query.h"
#include "checker/memory_rows.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/stream_scopes.h"

struct departure {
    struct note note;
    struct race_step *step; /* while it is open, the engine keeps what was taken */
    VEC(struct allocation) taken;
    struct race_clock maybe_awaited;
};

static struct note describe(const struct checked_call *call)
{
    return (struct note){.action = ACTION_FREE,
                         .call = call->name,
                         .place = place_of_call(),
                         .thread = thread_self()->id};
}

/* The program's, as opposed to a variable or pageable memory that happens to start there. */
static struct allocation *find_freeable(uint64_t start)
{
    struct allocation *found = allocation_at(start);

    return found && found->source != SOURCE_MODULE && found->region.kind != RACE_PAGEABLE ? found
                                                                                          : NULL;
}

static void take(struct departure *departure, struct allocation *allocation)
{
    struct allocation *place = vec_extend(&departure->taken, 1);

    if (place) {
        *place = allocation_take(allocation);
    } else {
        publish_unchecked(1, "allocations and frees that could not be judged");
        allocation_remove(allocation);
    }
}

/* Whichever context the work on the memory is in, the driver may wait for it. */
static void maybe_follow_everything(struct race_step *step)
{
    struct race_clock everything = {0};

    for (uint32_t chain = 0; chain < checker.order->chain_count; chain++)
        race_clock_advance(&everything, chain, checker.order->chains[chain].last_tick);
    race_order_join(checker.order, &step->clock, &everything, RACE_UNGUARANTEED);
    race_clock_free(&everything);
}

static void open_host_step(struct departure *departure, const struct allocation *first,
                           cu_context current)
{
    struct race_origin origin = {note_keep(&departure->note), .device = RACE_HOST};

    departure->step = race_step_open(checker.order, &thread_self()->timeline, origin);
    if (first->source == SOURCE_POOL)
        return;
    if (departure->step)
        maybe_follow_everything(departure->step);
    if (first->context || current)
        scopes_snapshot(first->context ? first->context : current, &departure->maybe_awaited);
}

static cu_result depart(const struct checked_call *call, struct departure *departure)
{
    cu_result result = call_proceed(call);

    if (!departure->step && !departure->taken.count)
        return result;
    checker_lock();
    vec_for_each (taken, &departure->taken) {
        if (result) {
            allocation_put_back(*taken);
            continue;
        }
        allocation_report_write(departure->step, taken->region.start, taken->region.size,
                                departure->note.place);
        free(taken->advice);
    }
    race_step_close(checker.order, departure->step);
    if (!result)
        checker_synchronised(&departure->maybe_awaited, RACE_UNGUARANTEED);
    checker_unlock();
    race_clock_free(&departure->maybe_awaited);
    vec_free(&departure->taken);
    return result;
}

cu_result memory_free(struct checked_call *call)
{
    struct departure departure = {.note = describe(call)};
    cu_context current = memory_current_context();
    bool is_served = false;

    checker_lock();
    struct allocation *found = find_freeable(call->args[0]);

    if (found)
        is_served = found->is_served;
    if (is_served && call->variant & MEMORY_OF_HOST) {
        checker_unlock();
        return CUDA_INVALID_VALUE;
    }
    if (found && found->reopened && call->variant & MEMORY_CLOSES) {
        found->reopened--;
    } else if (found) {
        open_host_step(&departure, found, current);
        take(&departure, found);
    }
    checker_unlock();
    if (!is_served)
        return depart(call, &departure);

    struct checked_call free_pinned = call_named("cuMemFreeHost");

    free_pinned.args[0] = call->args[0];
    return depart(&free_pinned, &departure);
}

cu_result memory_unmap(struct checked_call *call)
{
    struct departure departure = {.note = describe(call)};
    cu_context current = memory_current_context();
    uint64_t start = call->args[0], size = call->args[1];

    checker_lock();
    struct allocation *found = find_freeable(start);

    if (found)
        open_host_step(&departure, found, current);
    while (found && found->region.start - start < size) {
        take(&departure, found);
        found = allocation_from(start);
    }
    checker_unlock();
    return depart(call, &departure);
}

cu_result memory_free_in_stream(struct checked_call *call)
{
    struct departure departure = {.note = describe(call)};
    struct destination destination;

    if (!call->args[0])
        return call_proceed(call);
    if (!streams_locate(call_pointer(call, 1), call->variant, &destination))
        return streams_pass_on(call, &destination);
    checker_lock();
    struct allocation *found = find_freeable(call->args[0]);
    bool is_served = found && found->is_served;

    if (found && !is_served) {
        departure.step = streams_enqueue(&destination, departure.note, RACE_ASYNCHRONOUS);
        take(&departure, found);
    }
    checker_unlock();
    return is_served ? CUDA_NOT_SUPPORTED : depart(call, &departure);
}
