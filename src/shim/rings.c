#include "shim/rings.h"

#include "base/util.h"
#include "report/events.h"
#include "shim/buffers.h"
#include "trace/events.h"

/* A poll copies this much at a time, and ends after so many rounds even if more keeps coming. */
enum { POLL_BATCH_BYTES = 256 << 10, POLL_ROUNDS = 1 << 14 };

/* Events that have left the queue but not reached the loader: each a word for its size, and words
 * for its bytes. */
struct backlog {
    VEC(uint64_t) words;
    size_t next, limit;
};

struct ring {
    const struct served_map *map;
    struct event_consumer *consumer; /* NULL between traces */
    struct backlog backlog;
    uint32_t index;        /* of the map in the trace */
    uint64_t lost, untold; /* events: in this trace; in any, and not passed to a buffer */
};

static VEC(struct ring) rings;
static struct trace_access *trace; /* NULL between traces */

static struct {
    struct event_consumer *consumer;
    uint32_t map_index;
    struct report report;
    struct event_log log;
} prints;

static size_t words_for(uint64_t size)
{
    return 1 + round_up(size, sizeof(uint64_t)) / sizeof(uint64_t);
}

static bool keep_event(void *context, const struct event *event)
{
    struct backlog *backlog = context;
    bool has_room = backlog->words.count * sizeof(uint64_t) < backlog->limit;
    uint64_t *words = has_room ? vec_extend(&backlog->words, words_for(event->size)) : NULL;

    if (!words)
        return false;
    words[0] = event->size;
    memcpy(words + 1, event->data, event->size);
    return true;
}

static void fill_backlog(struct ring *ring, size_t limit)
{
    ring->backlog.limit = limit;
    if (ring->consumer)
        event_consumer_poll(ring->consumer, keep_event, &ring->backlog, 0);
}

static struct ring *find_ring(const struct served_map *map)
{
    vec_for_each (ring, &rings)
        if (ring->map == map)
            return ring;
    return NULL;
}

static int connect_prints(const struct served_set *set, uint32_t index, struct error *error)
{
    const struct map_set *maps = &set->set.maps;

    prints.map_index = index;
    report_name_maps(&prints.report, maps, set->set.views);
    event_log_start(&prints.log, &prints.report, NULL, stdout);
    if (prints.report.out_of_memory)
        return error_no_memory(error);
    return event_consumer_open(trace_access_client(trace)->queues, maps, index, &prints.consumer,
                               error);
}

static int connect_map(const struct served_set *set, uint32_t index, struct error *error)
{
    const struct served_map *map = set->maps[index];

    if (!find_ring(map) && !vec_push(&rings, (struct ring){.map = map}))
        return error_no_memory(error);
    struct ring *ring = find_ring(map);

    ring->index = index;
    ring->lost = 0;
    return event_consumer_open(trace_access_client(trace)->queues, &set->set.maps, index,
                               &ring->consumer, error);
}

int rings_connect(const struct served_set *set, struct trace_access *access, struct error *error)
{
    int status = 0;

    trace = access;
    for (uint32_t i = 0; !status && i < set->set.maps.count; i++)
        if (map_kind_of(set->set.maps.maps[i].type) == KIND_RING)
            status = set->maps[i] ? connect_map(set, i, error) : connect_prints(set, i, error);
    return status;
}

/* Only a perf buffer can tell of them. The GPU's come with the snapshots, so no command is asked.
 */
static void count_losses(struct ring *ring)
{
    struct arena arena = {0};
    struct map_table table;

    if (ring->consumer && ring->map->definition.type == MAP_PERF_EVENTS &&
        !trace_access_snapshot(trace, ring->index, false, &arena, &table, NULL)) {
        const struct trace_client *client = trace_access_client(trace);
        uint64_t lost = table.losses.counts[LOSS_FULL] +
                        event_queue_counts(client->queues, client->plan.maps, ring->index).dropped;

        lost = max_u64(lost, ring->lost);
        ring->untold += lost - ring->lost;
        ring->lost = lost;
    }
    arena_free(&arena);
}

static bool print_event(void *context, const struct event *event)
{
    event_log_add(context, prints.map_index, event->data, event->size);
    return true;
}

static bool pump_prints(void)
{
    bool any = prints.consumer && event_consumer_poll(prints.consumer, print_event, &prints.log, 0);

    if (any)
        fflush(stdout);
    return any;
}

void rings_disconnect(void)
{
    pump_prints();
    if (prints.consumer)
        event_consumer_close(prints.consumer);
    report_free(&prints.report);
    memset(&prints, 0, sizeof prints);
    vec_for_each (ring, &rings) {
        fill_backlog(ring, SIZE_MAX);
        count_losses(ring);
        if (ring->consumer)
            event_consumer_close(ring->consumer);
        ring->consumer = NULL;
    }
    trace = NULL;
}

static bool put_event(void *context, const struct event *event)
{
    return buffer_put(context, event->data, event->size);
}

static bool pump_ring(struct ring *ring, struct buffer *buffer)
{
    struct backlog *backlog = &ring->backlog;

    while (backlog->next < backlog->words.count) {
        const uint64_t *words = backlog->words.items + backlog->next;

        if (!buffer_put(buffer, words + 1, words[0]))
            return true;
        backlog->next += words_for(words[0]);
    }
    vec_free(&backlog->words);
    backlog->next = 0;
    return ring->consumer && event_consumer_poll(ring->consumer, put_event, buffer, 0);
}

bool rings_pump(void)
{
    bool any = pump_prints();

    vec_for_each (ring, &rings) {
        struct buffer *buffer = buffer_of(ring->map);

        if (buffer) {
            /* First, as a steady stream of events would leave the news no room. */
            count_losses(ring);
            buffer_tell_lost(buffer, ring->untold);
            ring->untold = 0;
            any |= pump_ring(ring, buffer);
            buffer_signal(buffer);
        }
    }
    return any;
}

static int take_batch(int fd, struct backlog *batch, struct error *error)
{
    int status = shim_enter(error);

    if (status)
        return status;
    const struct served_map *map = bpf_service_map(shim.service, fd);
    struct ring *ring = find_ring(map);

    if (!map || map->definition.type != MAP_GPU_RING) {
        status = error_set(error, EINVAL, "descriptor %d is polled, but is no map of type %d", fd,
                           MAP_GPU_RING);
    } else if (ring) {
        fill_backlog(ring, POLL_BATCH_BYTES);
        *batch = ring->backlog;
        ring->backlog = (struct backlog){0};
    }
    shim_leave();
    return status;
}

int rings_poll(int fd, void *context, ring_callback *callback, struct error *error)
{
    for (int round = 0; round < POLL_ROUNDS; round++) {
        struct backlog batch = {0};
        int status = take_batch(fd, &batch, error);
        bool is_full = batch.words.count * sizeof(uint64_t) >= POLL_BATCH_BYTES;

        for (size_t at = 0; at < batch.words.count; at += words_for(batch.words.items[at]))
            callback(batch.words.items + at + 1, batch.words.items[at], context);
        vec_free(&batch.words);
        if (!is_full)
            return status;
    }
    return 0;
}
