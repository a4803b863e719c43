/* The edges that CUDA's contexts, streams and events give. The caller maps handles to these
 * objects: a per-thread stream is one blocking stream for each thread and context. Destroying any
 * of them gives no edge. */
#pragma once

#include "race/steps.h"

enum race_stream_kind { RACE_LEGACY, RACE_BLOCKING, RACE_NON_BLOCKING };

/* Zeroed, it has had no work. */
struct race_context {
    struct race_clock legacy, blocking, all; /* the work so far, by the kind of its stream */
};

struct race_stream {
    struct race_context *context;
    enum race_stream_kind kind;
    struct race_timeline timeline;
};

/* Zeroed, it has never been recorded. */
struct race_event {
    struct race_clock clock;
    bool recorded;
};

/* How far the calling thread follows, at a call's return, what its work had to wait for, and that
 * work itself. */
struct race_completion {
    enum race_strength earlier, itself;
};

#define RACE_ASYNCHRONOUS ((struct race_completion){RACE_UNORDERED, RACE_UNORDERED})

/* A launch, a copy, a memset, a host function, or a stream-ordered allocation or free.
 * Returns what race_step_open does. */
struct race_step *race_stream_enqueue(struct race_order *order, struct race_stream *stream,
                                      struct race_timeline *thread, struct race_origin origin,
                                      struct race_completion completion);

void race_stream_record(struct race_order *order, struct race_stream *stream,
                        const struct race_timeline *thread, struct race_event *event);
void race_stream_wait(struct race_order *order, struct race_stream *stream,
                      const struct race_timeline *thread, const struct race_event *event);

/* Adds to `awaited` what a synchronise, or a successful query, waits for. Take it before the call
 * and join it into the thread afterwards, since other threads may enqueue more in between. For an
 * event that is its clock, and for a context `all`. */
void race_stream_snapshot(struct race_order *order, const struct race_stream *stream,
                          struct race_clock *awaited);

/* Every action in a stream lies between these two; what it adds goes into the stream's timeline. */
void race_stream_begin(struct race_order *order, struct race_stream *stream,
                       const struct race_timeline *thread);
void race_stream_end(struct race_order *order, struct race_stream *stream);

void race_context_free(struct race_context *context);
