#include "race/streams.h"

void race_stream_snapshot(struct race_order *order, const struct race_stream *stream,
                          struct race_clock *awaited)
{
    race_order_join(order, awaited, &stream->timeline.clock, RACE_GUARANTEED);
    if (stream->kind == RACE_LEGACY)
        race_order_join(order, awaited, &stream->context->blocking, RACE_GUARANTEED);
}

void race_stream_begin(struct race_order *order, struct race_stream *stream,
                       const struct race_timeline *thread)
{
    struct race_clock *clock = &stream->timeline.clock;

    race_order_join(order, clock, &thread->clock, RACE_GUARANTEED);
    if (stream->kind == RACE_LEGACY)
        race_order_join(order, clock, &stream->context->blocking, RACE_GUARANTEED);
    else if (stream->kind == RACE_BLOCKING)
        race_order_join(order, clock, &stream->context->legacy, RACE_GUARANTEED);
}

void race_stream_end(struct race_order *order, struct race_stream *stream)
{
    const struct race_clock *clock = &stream->timeline.clock;

    race_order_join(order, &stream->context->all, clock, RACE_GUARANTEED);
    if (stream->kind == RACE_LEGACY)
        race_order_join(order, &stream->context->legacy, clock, RACE_GUARANTEED);
    else if (stream->kind == RACE_BLOCKING)
        race_order_join(order, &stream->context->blocking, clock, RACE_GUARANTEED);
}

struct race_step *race_stream_enqueue(struct race_order *order, struct race_stream *stream,
                                      struct race_timeline *thread, struct race_origin origin,
                                      struct race_completion completion)
{
    race_stream_begin(order, stream, thread);
    race_order_join(order, &thread->clock, &stream->timeline.clock, completion.earlier);

    struct race_step *step = race_step_open(order, &stream->timeline, origin);

    race_order_join(order, &thread->clock, &stream->timeline.clock, completion.itself);
    race_stream_end(order, stream);
    return step;
}

void race_stream_record(struct race_order *order, struct race_stream *stream,
                        const struct race_timeline *thread, struct race_event *event)
{
    race_stream_begin(order, stream, thread);
    race_stream_end(order, stream);
    event->clock.chains.count = 0;
    event->recorded = true;
    race_order_join(order, &event->clock, &stream->timeline.clock, RACE_GUARANTEED);
}

void race_stream_wait(struct race_order *order, struct race_stream *stream,
                      const struct race_timeline *thread, const struct race_event *event)
{
    if (!event->recorded)
        return;
    race_stream_begin(order, stream, thread);
    race_order_join(order, &stream->timeline.clock, &event->clock, RACE_GUARANTEED);
    race_stream_end(order, stream);
}

void race_context_free(struct race_context *context)
{
    race_clock_free(&context->legacy);
    race_clock_free(&context->blocking);
    race_clock_free(&context->all);
}
