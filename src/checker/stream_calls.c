/* The calls that make and end streams, and those in which a thread waits. */
#include "agent/agent.h"
#include "checker/checker.h"
#include "checker/events.h"
#include "checker/stream_rows.h"
#include "checker/stream_scopes.h"
#include "checker/stream_signals.h"

static void forget_stream(cu_stream stream)
{
    checker_lock();
    streams_forget(stream);
    checker_unlock();
}

/* A stream is learnt at its first use. This only ends one whose destruction went unseen. */
cu_result handle_stream_create(struct checked_call *call)
{
    cu_result result = call_proceed(call);

    if (!result)
        forget_stream(*(cu_stream *)call_pointer(call, 0));
    return result;
}

/* The record goes first: once the handle is free, another thread may be given it. */
cu_result handle_stream_destroy(struct checked_call *call)
{
    forget_stream(call_pointer(call, 0));
    return call_proceed(call);
}

cu_result handle_green_destroy(struct checked_call *call)
{
    cu_context scope;
    bool converted = scopes_convert_green(call_pointer(call, 0), &scope);
    cu_result result = call_proceed(call);

    if (!result && converted) {
        checker_lock();
        streams_forget_context(scope);
        checker_unlock();
    }
    return result;
}

/* The snapshot is from before the call, since other threads may enqueue more during it. */
static cu_result proceed_and_follow(const struct checked_call *call, struct race_clock *awaited)
{
    cu_result result = call_proceed(call);

    if (!result && awaited->chains.count) {
        checker_lock();
        signals_synchronised(awaited, RACE_GUARANTEED);
        checker_unlock();
    }
    race_clock_free(awaited);
    return scopes_note_fault(result);
}

cu_result handle_stream_synchronize(struct checked_call *call)
{
    struct destination destination;
    struct race_clock awaited = {0};

    if (!streams_locate(call_pointer(call, 0), call->variant, &destination))
        return destination.is_captured ? call_proceed(call) : streams_pass_on(call, &destination);
    checker_lock();
    const struct race_stream *stream = streams_get(&destination);

    if (stream)
        race_stream_snapshot(checker.order, stream, &awaited);
    checker_unlock();
    return proceed_and_follow(call, &awaited);
}

cu_result handle_event_synchronize(struct checked_call *call)
{
    struct race_clock awaited = {0};

    checker_lock();
    events_snapshot(call_pointer(call, 0), &awaited);
    checker_unlock();
    return proceed_and_follow(call, &awaited);
}

/* It succeeds only once both events have happened. */
cu_result handle_elapsed_time(struct checked_call *call)
{
    struct race_clock awaited = {0};

    checker_lock();
    events_snapshot(call_pointer(call, 1), &awaited);
    events_snapshot(call_pointer(call, 2), &awaited);
    checker_unlock();
    return proceed_and_follow(call, &awaited);
}

cu_result handle_context_synchronize(struct checked_call *call)
{
    cu_context context = call->variant & CONTEXT_IS_GIVEN ? call_pointer(call, 0) : NULL;
    struct race_clock awaited = {0};

    if (!context && (agent.driver->context_get_current(&context) || !context))
        return call_proceed(call);
    checker_lock();
    scopes_snapshot(context, &awaited);
    checker_unlock();
    return proceed_and_follow(call, &awaited);
}
