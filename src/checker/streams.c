/* From a stream's handle to its timeline.
 *
 * Of the driver's queries, only cuStreamIsCapturing is safe on a stream that is being captured, and
 * on the legacy stream beside one. The others are asked after it, once for each stream. */
#include "checker/streams.h"

#include <search.h>

#include "agent/agent.h"
#include "checker/events.h"
#include "checker/graphs.h"
#include "checker/host_functions.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/stream_api.h"
#include "checker/stream_scopes.h"
#include "checker/stream_signals.h"

struct stream_driver stream_driver;

/* The default handles stand for a stream in each context, and one of them for each thread too. */
struct stream_key {
    cu_stream handle;
    const struct stream_scope *scope;
    uint64_t thread_number;
};

struct known_stream {
    struct stream_key key;
    struct stream_scope *scope;
    const struct host_thread *thread; /* whose own stream it is, or NULL */
    struct race_stream stream;
    LIST_ENTRY(known_stream) link;
};

static void *tree;
static LIST_HEAD(, known_stream) streams;

/* Rises whenever a handle may have changed its meaning. */
static _Atomic uint64_t generation = 1;

static __thread struct {
    uint64_t generation;
    struct destination destination;
} last __attribute__((tls_model("initial-exec")));

void streams_start(void)
{
    stream_driver = (struct stream_driver){STREAM_FUNCTIONS(CHECKER_RESOLVE)};
}

static int compare_keys(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct stream_key));
}

static struct known_stream *find(struct stream_key key)
{
    struct known_stream **found = tfind(&key, &tree, compare_keys);

    return found ? *found : NULL;
}

static void drop(struct known_stream *known)
{
    tdelete(known, &tree, compare_keys);
    LIST_REMOVE(known, link);
    race_clock_free(&known->stream.timeline.clock);
    free(known);
}

static bool thread_is_gone(const struct known_stream *known)
{
    return known->thread &&
           (known->thread->has_ended || known->thread->number != known->key.thread_number);
}

/* Drops a context's streams, if one is given, and those of threads that have ended. */
static void sweep(cu_context context)
{
    for (struct known_stream *known = LIST_FIRST(&streams), *next; known; known = next) {
        next = LIST_NEXT(known, link);
        if (scope_is_within(known->scope, context) || thread_is_gone(known))
            drop(known);
    }
}

static struct known_stream *find_or_add(const struct destination *destination)
{
    struct known_stream wanted = {.key.handle = destination->stream,
                                  .scope = scopes_get(destination)};

    if (!wanted.scope)
        return NULL;
    if (cu_stream_is_default(destination->stream))
        wanted.key.scope = wanted.scope;
    if (destination->stream == CUDA_THREADS_STREAM) {
        wanted.thread = thread_self();
        wanted.key.thread_number = wanted.thread->number;
    }
    struct known_stream *known = find(wanted.key);

    if (known || !(known = malloc(sizeof *known)))
        return known;
    if (wanted.thread)
        sweep(NULL);
    *known = wanted;
    known->stream = (struct race_stream){.context = &wanted.scope->work, .kind = destination->kind};
    if (!tsearch(known, &tree, compare_keys)) {
        free(known);
        return NULL;
    }
    LIST_INSERT_HEAD(&streams, known, link);
    return known;
}

static bool recall_created(struct destination *out)
{
    checker_lock();
    const struct known_stream *known = find((struct stream_key){.handle = out->stream});

    if (known) {
        out->scope = known->scope->handle;
        out->context = known->scope->primary;
        out->device = known->scope->device;
        out->kind = known->stream.kind;
    }
    checker_unlock();
    return known;
}

/* If the flags cannot be had, the stream counts as blocking, which invents no race. */
static bool learn_created(struct destination *out)
{
    struct capture_mode capture;
    cu_context scope = NULL;
    unsigned flags = 0;

    if (agent.driver->stream_get_context(out->stream, &scope) || !scope ||
        !scopes_locate(scope, out) || agent_push_context(scope, &capture))
        return false;
    if (!stream_driver.stream_get_flags || stream_driver.stream_get_flags(out->stream, &flags))
        publish_unchecked(1, "streams whose flags the driver did not tell, taken to be blocking");
    agent_pop_context(&capture);
    out->kind = flags & CUDA_STREAM_NON_BLOCKING ? RACE_NON_BLOCKING : RACE_BLOCKING;
    agent_log("race: stream %p of context %p has the flags %#x", out->stream, scope, flags);
    checker_lock();
    find_or_add(out);
    checker_unlock();
    return true;
}

/* A thread may use a stream without having any context. */
static cu_result ask_about_capture(cu_stream stream, unsigned *status)
{
    cu_result result = agent.driver->stream_is_capturing(stream, status);
    struct capture_mode capture;
    cu_context scope;

    if (result != CUDA_INVALID_CONTEXT || cu_stream_is_default(stream) ||
        agent.driver->stream_get_context(stream, &scope) || agent_push_context(scope, &capture))
        return result;
    result = agent.driver->stream_is_capturing(stream, status);
    agent_pop_context(&capture);
    return result;
}

bool streams_locate(cu_stream stream, unsigned variant, struct destination *out)
{
    uint64_t now = generation;
    unsigned status = CUDA_CAPTURE_NONE;
    cu_context current = NULL;

    if (!stream)
        stream = variant & CALL_PER_THREAD ? CUDA_THREADS_STREAM : CUDA_LEGACY_STREAM;
    *out = (struct destination){.stream = stream,
                                .kind = stream == CUDA_LEGACY_STREAM ? RACE_LEGACY : RACE_BLOCKING};
    if (ask_about_capture(stream, &status))
        return false;
    out->is_captured = status != CUDA_CAPTURE_NONE;
    if (out->is_captured ||
        (cu_stream_is_default(stream) && (agent.driver->context_get_current(&current) || !current)))
        return false;
    if (last.generation == now && last.destination.stream == stream &&
        (!current || last.destination.scope == current)) {
        *out = last.destination;
        graphs_await_replay(out);
        return true;
    }
    if (!(current ? scopes_locate(current, out) : recall_created(out) || learn_created(out)))
        return false;
    last.generation = now;
    last.destination = *out;
    graphs_await_replay(out);
    return true;
}

cu_result streams_pass_on(const struct checked_call *call, const struct destination *destination)
{
    cu_result result = call_proceed(call);

    if (!result && destination->is_captured)
        graphs_note_capture(destination->stream, call->variant, place_of_call());
    else if (!result)
        publish_unchecked(1, "calls in a stream that the driver did not describe");
    return scopes_note_fault(result);
}

struct race_stream *streams_get(const struct destination *destination)
{
    struct known_stream *known = find_or_add(destination);

    if (!known) {
        checker.order->lost_edge = true;
        publish_unchecked(1, "calls in a stream for which memory ran out");
        return NULL;
    }
    scopes_apply_gates(known->scope, &known->stream.timeline.clock);
    return &known->stream;
}

void streams_describe(const struct destination *destination, struct note *note)
{
    note->thread = thread_self()->id;
    note->in_stream = true;
    note->stream_kind = destination->kind;
    note->stream = (uintptr_t)destination->stream;
}

struct race_step *streams_enqueue(const struct destination *destination, struct note note,
                                  struct race_completion completion)
{
    struct race_stream *stream = streams_get(destination);

    if (!stream)
        return NULL;
    streams_describe(destination, &note);

    struct race_origin origin = {
        .tag = note_keep(&note),
        .device = note.action == ACTION_HOST_FUNCTION ? RACE_HOST : destination->device,
        .looks_back = signals_hold_back(stream),
        .place = note.place,
    };
    return race_stream_enqueue(checker.order, stream, &thread_self()->timeline, origin, completion);
}

void streams_forget(cu_stream stream)
{
    struct known_stream *known = find((struct stream_key){.handle = stream});

    generation++;
    graphs_forget_stream(stream);
    if (known)
        drop(known);
}

void streams_forget_context(cu_context context)
{
    if (!context)
        return;
    generation++;
    scopes_finish(context);
    host_functions_forget_context(context);
    events_forget_context(context);
    sweep(context);
    scopes_forget(context);
}

void streams_amend(const struct race_step *point, const struct race_clock *earlier)
{
    struct known_stream *known;

    LIST_FOREACH (known, &streams, link)
        clock_amend(&known->stream.timeline.clock, point, earlier, checker.order);
    events_amend(point, earlier);
    scopes_amend(point, earlier);
}
