#include <stdlib.h>

#include "api/handles.h"
#include "trace/access.h"
#include "trace/events.h"

struct wbee_events {
    struct event_consumer *consumer;
    wbee_event_callback *callback;
    void *context;
};

int wbee_events_open(struct wbee_map *ring, struct wbee_events **out)
{
    if (!ring || !out)
        return api_refuse_null();
    if (map_kind_of(ring->definition->type) != KIND_RING)
        return api_fail(EINVAL, "map '%s' is not a ring of events", ring->definition->name);
    const struct trace_client *client = trace_access_client(ring->access);
    struct wbee_events *events = calloc(1, sizeof *events);

    if (!events)
        return error_no_memory(api_error());
    int status = event_consumer_open(client->queues, client->plan.maps, ring->index,
                                     &events->consumer, api_error());
    if (status)
        free(events);
    else
        *out = events;
    return status;
}

void wbee_events_close(struct wbee_events *events)
{
    if (events)
        event_consumer_close(events->consumer);
    free(events);
}

static bool pass_on(void *context, const struct event *event)
{
    const struct wbee_events *events = context;

    return events->callback(events->context, event->data, event->size);
}

int64_t wbee_events_poll(struct wbee_events *events, wbee_event_callback *callback, void *context,
                         unsigned timeout_ms)
{
    if (!events || !callback)
        return api_refuse_null();
    events->callback = callback;
    events->context = context;
    return (int64_t)event_consumer_poll(events->consumer, pass_on, events, timeout_ms);
}
