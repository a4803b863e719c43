#include "exec/events.h"

#include "abi/format.h"
#include "maps/ring_drain.h"

struct delivery {
    struct exec_sink sink;
    const struct map *ring;
    bool damaged;
};

static bool take_record(void *context, const void *data, uint32_t size)
{
    struct delivery *delivery = context;
    char text[FORMAT_TEXT_BYTES];

    if (delivery->ring->role == ROLE_PRINTS) {
        int length = format_render(data, size, text);

        delivery->damaged = length < 0;
        data = text;
        size = length;
    }
    if (!delivery->damaged)
        delivery->sink.take(delivery->sink.context, delivery->ring, data, size);
    return !delivery->damaged;
}

static int deliver_ring(struct delivery *delivery, const struct ring_source *source,
                        struct error *error)
{
    const struct map *ring = delivery->ring;
    struct ring_drain *drain;
    /* Nothing else runs in the context, so the default stream will do. */
    int status = source->driver ? ring_drain_open_device(ring, source->driver, source->address,
                                                         NULL, &drain, error)
                                : ring_drain_open_memory(ring, source->memory, &drain, error);

    if (status)
        return status;
    int64_t taken = ring_drain_records(drain, take_record, delivery, error);
    ring_drain_close(drain, true);
    if (delivery->damaged)
        return error_set(error, EILSEQ, "the record of a print is damaged");
    return taken < 0 ? (int)taken : 0;
}

int events_deliver(const struct exec_job *job, const struct ring_source *source,
                   struct error *error)
{
    int status = 0;

    for (uint32_t i = 0; !status && job->events.take && i < job->maps->count; i++) {
        struct delivery delivery = {job->events, .ring = &job->maps->maps[i]};

        if (map_kind_of(delivery.ring->type) == KIND_RING)
            status = deliver_ring(&delivery, source, error);
    }
    return status;
}
