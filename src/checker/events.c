#include "checker/events.h"

#include <search.h>

#include "checker/publish.h"
#include "checker/stream_api.h"
#include "checker/stream_rows.h"
#include "checker/stream_scopes.h"

struct known_event {
    cu_event handle;
    cu_context context; /* NULL if it was made past the hooks */
    bool is_shared;     /* with another process */
    struct race_event event;
    LIST_ENTRY(known_event) link;
};

static void *tree;
static LIST_HEAD(, known_event) events;

/* The records of shared events. Another process may wait for one and then record any other. */
static struct race_clock shared_records;

static int compare_handles(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(uintptr_t));
}

static struct known_event *find(cu_event handle)
{
    struct known_event **found = tfind(&handle, &tree, compare_handles);
    struct known_event *known = found ? *found : NULL;

    if (known && known->is_shared) {
        race_order_join(checker.order, &known->event.clock, &shared_records, RACE_GUARANTEED);
        known->event.recorded = true;
    }
    return known;
}

static struct known_event *find_or_add(cu_event handle)
{
    struct known_event *known = find(handle);

    if (known)
        return known;
    known = calloc(1, sizeof *known);
    if (known)
        known->handle = handle;
    if (known && tsearch(known, &tree, compare_handles)) {
        LIST_INSERT_HEAD(&events, known, link);
        return known;
    }
    free(known);
    checker.order->lost_edge = true;
    publish_unchecked(1, "uses of an event for which memory ran out");
    return NULL;
}

static void drop(struct known_event *known)
{
    if (!known)
        return;
    tdelete(known, &tree, compare_handles);
    LIST_REMOVE(known, link);
    race_clock_free(&known->event.clock);
    free(known);
}

static void erase_record(struct known_event *known)
{
    known->event.clock.chains.count = 0;
    known->event.recorded = false;
}

static void share_record(const struct known_event *known)
{
    if (known->is_shared)
        race_order_join(checker.order, &shared_records, &known->event.clock, RACE_GUARANTEED);
}

struct race_event *events_get(cu_event event)
{
    struct known_event *known = find_or_add(event);

    return known ? &known->event : NULL;
}

void events_snapshot(cu_event event, struct race_clock *awaited)
{
    const struct known_event *known = find(event);

    if (known)
        race_order_join(checker.order, awaited, &known->event.clock, RACE_GUARANTEED);
}

void events_forget_context(cu_context context)
{
    for (struct known_event *known = LIST_FIRST(&events), *next; known; known = next) {
        next = LIST_NEXT(known, link);
        if (known->context == context)
            drop(known);
    }
}

void events_amend(const struct race_step *point, const struct race_clock *earlier)
{
    struct known_event *known;

    LIST_FOREACH (known, &events, link)
        clock_amend(&known->event.clock, point, earlier, checker.order);
    clock_amend(&shared_records, point, earlier, checker.order);
}

static void note_shared(struct known_event *known)
{
    if (!known || known->is_shared)
        return;
    known->is_shared = true;
    share_record(known);
    publish_unchecked(1, "events shared with another process, whose work is not compared");
}

cu_result handle_event_create(struct checked_call *call)
{
    cu_result result = call_proceed(call);
    struct destination home = {0};

    if (result)
        return result;
    cu_event handle = *(cu_event *)call_pointer(call, 0);

    scopes_locate(NULL, &home);
    checker_lock();
    drop(find(handle));
    struct known_event *known = find_or_add(handle);

    if (known)
        known->context = home.context;
    if (call->variant & EVENT_IMPORTED)
        note_shared(known);
    checker_unlock();
    return result;
}

cu_result handle_event_export(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result) {
        checker_lock();
        note_shared(find_or_add(call_pointer(call, 1)));
        checker_unlock();
    }
    return result;
}

/* The record goes first: once the handle is free, another thread may be given it. */
cu_result handle_event_destroy(struct checked_call *call)
{
    checker_lock();
    drop(find(call_pointer(call, 0)));
    checker_unlock();
    return call_proceed(call);
}

/* An external record becomes a graph's node. Any other in a capture replaces the event's record,
 * and a stream that waits for it only joins the capture. */
static cu_result record_in_capture(const struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (result || (call->variant & EVENT_WITH_FLAGS && call_u32(call, 2) & CUDA_RECORD_EXTERNAL))
        return result;
    checker_lock();
    struct known_event *known = find(call_pointer(call, 0));

    if (known)
        erase_record(known);
    checker_unlock();
    return result;
}

cu_result handle_event_record(struct checked_call *call)
{
    struct destination destination;

    if (!streams_locate(call_pointer(call, 1), call->variant, &destination))
        return destination.is_captured ? record_in_capture(call)
                                       : streams_pass_on(call, &destination);
    cu_result result = call_proceed(call);

    if (result)
        return result;
    checker_lock();
    struct race_stream *stream = streams_get(&destination);
    struct known_event *known = find_or_add(call_pointer(call, 0));

    if (stream && known) {
        race_stream_record(checker.order, stream, &thread_self()->timeline, &known->event);
        share_record(known);
    }
    checker_unlock();
    return result;
}

cu_result handle_event_wait(struct checked_call *call)
{
    struct destination destination;

    if (!streams_locate(call_pointer(call, 0), call->variant, &destination))
        return destination.is_captured ? call_proceed(call) : streams_pass_on(call, &destination);
    cu_result result = call_proceed(call);

    if (result)
        return result;
    checker_lock();
    struct race_stream *stream = streams_get(&destination);
    const struct known_event *known = find(call_pointer(call, 1));

    if (stream && known)
        race_stream_wait(checker.order, stream, &thread_self()->timeline, &known->event);
    checker_unlock();
    return result;
}

/* Makes a call whose first argument is a context, and gives that context's scope, or NULL. */
static cu_result proceed_in_scope(const struct checked_call *call, cu_context *scope)
{
    cu_result result = call_proceed(call);
    cu_context handle = call_pointer(call, 0);
    struct destination found;

    *scope = NULL;
    if (result)
        return result;
    if ((!(call->variant & CONTEXT_IS_GREEN) || scopes_convert_green(handle, &handle)) &&
        scopes_locate(handle, &found))
        *scope = found.scope;
    else
        publish_unchecked(1, "calls on a context that the driver did not describe");
    return result;
}

cu_result handle_context_record(struct checked_call *call)
{
    cu_context scope;
    cu_result result = proceed_in_scope(call, &scope);

    if (!scope)
        return result;
    checker_lock();
    struct known_event *known = find_or_add(call_pointer(call, 1));

    if (known) {
        erase_record(known);
        known->event.recorded = true;
        scopes_snapshot(scope, &known->event.clock);
        race_order_join(checker.order, &known->event.clock, &thread_self()->timeline.clock,
                        RACE_GUARANTEED);
        share_record(known);
    }
    checker_unlock();
    return result;
}

cu_result handle_context_wait(struct checked_call *call)
{
    cu_context scope;
    cu_result result = proceed_in_scope(call, &scope);

    if (!scope)
        return result;
    checker_lock();
    const struct known_event *known = find(call_pointer(call, 1));

    if (known)
        scopes_wait(scope, &known->event.clock);
    checker_unlock();
    return result;
}
