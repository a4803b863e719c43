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
};

static VEC(struct ring) rings;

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

static int connect_map(const struct served_set *set, const struct trace_client *trace,
                       uint32_t index, struct error *error)
{
    const struct map_set *maps = &set->set.maps;
    const struct served_map *map = set->maps[index];

    if (!map) {
        prints.map_index = index;
        report_name_maps(&prints.report, maps, set->set.views);
        event_log_start(&prints.log, &prints.report, NULL, stdout);
    }
    if (map ? !find_ring(map) && !vec_push(&rings, (struct ring){.map = map})
            : prints.report.out_of_memory)
        return error_no_memory(error);
    return event_consumer_open(trace->queues, maps, index,
                               map ? &find_ring(map)->consumer : &prints.consumer, error);
}

int rings_connect(const struct served_set *set, const struct trace_client *trace,
                  struct error *error)
{
    int status = 0;

    for (uint32_t i = 0; !status && i < set->set.maps.count; i++)
        if (map_kind_of(set->set.maps.maps[i].type) == KIND_RING)
            status = connect_map(set, trace, i, error);
    return status;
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
        if (ring->consumer)
            event_consumer_close(ring->consumer);
        ring->consumer = NULL;
    }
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
