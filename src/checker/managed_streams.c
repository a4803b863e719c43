/* Prefetches, discards and attachments. The driver refuses them for pinned memory, so for served
 * memory only their place in the stream is kept. */
#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/copies.h"
#include "checker/managed.h"
#include "checker/managed_advice.h"
#include "checker/memory_rows.h"
#include "checker/places.h"
#include "checker/streams.h"

struct ranges {
    const uint64_t *starts, *sizes;
    size_t count;
};

struct hint {
    const struct checked_call *call;
    cu_stream stream;
    bool is_served;
    struct ranges discarded;
};

/* Any action in the legacy stream, or in one that blocks it, orders the others. */
static void mark_stream(const struct destination *destination)
{
    cu_event event;

    if (destination->kind == RACE_NON_BLOCKING ||
        agent.driver->event_create(&event, CUDA_EVENT_NO_TIMING))
        return;
    agent.driver->event_record(event, destination->stream);
    agent.driver->event_destroy(event);
}

/* A discard loses the contents, as a write does. */
static void add_step(const struct hint *hint, const struct destination *destination)
{
    const struct ranges *discarded = &hint->discarded;
    struct note note = {.action = ACTION_MEMSET, .call = hint->call->name};

    if (discarded->count)
        note.place = place_of_call();
    for (size_t i = 0; i < discarded->count; i++)
        allocations_learn(discarded->starts[i], discarded->sizes[i]);
    checker_lock();
    struct race_step *step = streams_enqueue(destination, note, RACE_ASYNCHRONOUS);

    for (size_t i = 0; i < discarded->count; i++) {
        struct race_box box = {discarded->starts[i], discarded->sizes[i], .rows = 1, .slices = 1};

        boxes_report(&box, 1, step, (struct race_access){.site = note.place, .writes = true});
    }
    race_step_close(checker.order, step);
    checker_unlock();
}

/* The runtime may answer "invalid context" by giving the thread one, and calling again. */
static cu_result why_not_located(cu_stream stream)
{
    unsigned status;
    cu_result result = agent.driver->stream_is_capturing(stream, &status);

    return result ? result : CUDA_INVALID_CONTEXT;
}

static cu_result enqueue(const struct hint *hint)
{
    struct destination destination;

    if (!streams_locate(hint->stream, hint->call->variant, &destination)) {
        if (!hint->is_served)
            return call_proceed(hint->call);
        return destination.is_captured ? CUDA_OK : why_not_located(destination.stream);
    }
    cu_result result = hint->is_served ? CUDA_OK : call_proceed(hint->call);

    if (hint->is_served)
        mark_stream(&destination);
    if (!result)
        add_step(hint, &destination);
    return result;
}

cu_result managed_prefetch(struct checked_call *call)
{
    bool is_first = call->variant & MEMORY_NAMES_DEVICE;
    struct race_region served;
    struct hint hint = {call, call_pointer(call, is_first ? 3 : 4),
                        .is_served = managed_find(call->args[0], &served)};
    cu_result result = CUDA_OK;

    if (hint.is_served && !is_first && call_u32(call, 3))
        return CUDA_INVALID_VALUE;
    if (hint.is_served)
        result = advice_note_prefetch(call->args[0], call->args[1],
                                      location_of_word(call->args[2], is_first));
    return result ? result : enqueue(&hint);
}

cu_result managed_attach(struct checked_call *call)
{
    uint64_t start = call->args[1], size = call->args[2];
    unsigned flags = call_u32(call, 3);
    struct race_region served;
    struct hint hint = {call, call_pointer(call, 0), .is_served = managed_find(start, &served)};
    bool is_known =
        flags == CUDA_ATTACH_GLOBAL || flags == CUDA_ATTACH_HOST || flags == CUDA_ATTACH_SINGLE;

    if (hint.is_served && (!is_known || (size && (start != served.start || size != served.size))))
        return CUDA_INVALID_VALUE;
    return enqueue(&hint);
}

/* Each location holds from the range with its index on. */
struct batch_locations {
    const struct cu_location *locations;
    const size_t *indices;
    size_t count;
};

static bool locations_are_sound(const struct batch_locations *where, size_t range_count)
{
    bool is_sound = where->locations && where->indices && where->count && !where->indices[0];

    for (size_t i = 1; is_sound && i < where->count; i++)
        is_sound = where->indices[i - 1] < where->indices[i] && where->indices[i] < range_count;
    return is_sound;
}

/* These are hints, so the batch's other ranges can do without them. */
static cu_result serve_batch(const struct ranges *ranges, const struct batch_locations *where)
{
    cu_result result = CUDA_OK;
    struct race_region served;

    if (where && !locations_are_sound(where, ranges->count))
        return CUDA_INVALID_VALUE;
    for (size_t i = 0, location = 0; !result && i < ranges->count; i++) {
        if (where && location + 1 < where->count && where->indices[location + 1] == i)
            location++;
        if (!managed_find(ranges->starts[i], &served))
            continue;
        result = where ? advice_note_prefetch(ranges->starts[i], ranges->sizes[i],
                                              where->locations[location])
                       : advice_check_range(ranges->starts[i], ranges->sizes[i]);
    }
    return result;
}

cu_result managed_batch(struct checked_call *call)
{
    bool prefetches = call->variant & MEMORY_PREFETCHES;
    unsigned flags_at = prefetches ? 6 : 3;
    struct ranges ranges = {call_pointer(call, 0), call_pointer(call, 1), call->args[2]};
    struct batch_locations where = {call_pointer(call, 3), call_pointer(call, 4), call->args[5]};
    struct hint hint = {.call = call, .stream = call_pointer(call, flags_at + 1)};
    bool is_legacy = hint.stream ? (uintptr_t)hint.stream == 1 : !(call->variant & CALL_PER_THREAD);
    struct race_region served;

    if (!ranges.starts || !ranges.sizes || call->args[flags_at] || is_legacy)
        return call_proceed(call);
    for (size_t i = 0; !hint.is_served && i < ranges.count; i++)
        hint.is_served = managed_find(ranges.starts[i], &served);
    if (call->variant & MEMORY_DISCARDS)
        hint.discarded = ranges;
    cu_result result = hint.is_served ? serve_batch(&ranges, prefetches ? &where : NULL) : CUDA_OK;

    return result ? result : enqueue(&hint);
}
