/* The queues between producers and consumers, in several processes. */
#include "support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi/format.h"
#include "ring/audit.h"
#include "trace/event_queue.h"

enum { ARRAY, EVENTS, PRINTS, ALIKE };

static struct map all_maps[] = {
    {.name = "array", .type = MAP_ARRAY},
    {.name = "events",
     .type = MAP_RINGBUF,
     .max_entries = 1 << 16,
     .record_min = 9,
     .record_max = sizeof(struct numbered)},
    {.name = "printk", .type = MAP_RINGBUF, .max_entries = 1 << 12, .role = ROLE_PRINTS},
    {.name = "alike", .type = MAP_RINGBUF, .max_entries = 64, .record_min = 3, .record_max = 3},
};
static const struct map_set maps = {all_maps, .count = ARRAY_COUNT(all_maps)};
static uint8_t *queues;
static struct audit *audit;
static struct event_consumer *consumer;

static int set_up(void **state)
{
    (void)state;
    queues = mmap(NULL, event_queues_bytes(&maps), PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    audit = calloc(1, sizeof *audit);
    return queues == MAP_FAILED || event_consumer_open(queues, &maps, EVENTS, &consumer, NULL);
}

static int tear_down(void **state)
{
    (void)state;
    event_consumer_close(consumer);
    free(audit);
    return munmap(queues, event_queues_bytes(&maps));
}

static int send_numbered(struct event_producer *producer, uint32_t thread, uint32_t sequence)
{
    struct numbered event = {thread, .sequence = sequence};
    uint32_t size = NUMBERED_HEAD_BYTES + 1 + sequence % sizeof event.words;

    for (unsigned i = 0; i < ARRAY_COUNT(event.words); i++)
        event.words[i] = numbered_word(thread, sequence, size, i);
    return event_producer_send(producer, &event, size);
}

static bool take(void *limit, const struct event *event)
{
    if (limit && audit->received == *(uint64_t *)limit)
        return false;
    audit_event(audit, event->data, event->size);
    return true;
}

static void assert_sound(uint64_t sent)
{
    struct event_counts counts = event_queue_counts(queues, &maps, EVENTS);

    assert_int_equal(audit->torn + audit->disordered + counts.damaged, 0);
    assert_int_equal(counts.received, audit->received);
    assert_int_equal(counts.received + counts.dropped, sent);
}

/* A consumer that lags by up to several MiB makes the flow spill, and the spill overflow. */
static void order_holds_across_laps_spills_and_drops(void **state)
{
    struct event_producer *producer = event_producer_open(queues, &maps, EVENTS);
    uint64_t seed = 1, refused = 0;
    uint32_t sent = 0;
    (void)state;

    for (unsigned round = 0; round < 40; round++) {
        for (uint64_t left = random_below(&seed, round < 30 ? 60000 : 100); left; left--)
            refused += send_numbered(producer, 0, sent++) == -ENOSPC;
        event_consumer_poll(consumer, take,
                            &(uint64_t){audit->received + random_below(&seed, 36000)}, 0);
    }
    event_consumer_poll(consumer, take, NULL, 0);
    assert_sound(sent);
    assert_in_range(refused, 1, sent / 2);
    assert_int_equal(audit->received + refused, sent);
    assert_true(event_queue_find(queues, &maps, EVENTS).header->lanes[0].heads[CIRCLE_SPILL]);
    assert_int_equal(event_producer_query(producer, RING_WAITING), 0);
    event_producer_close(producer);
}

static void only_a_batch_that_cannot_stay_may_spill(void **state)
{
    struct event_producer *producer = event_producer_open(queues, &maps, EVENTS);
    struct ring_shape shape = ring_shape_of(&all_maps[EVENTS]);
    uint64_t batch[8] = {0}, spilled = 0;
    (void)state;

    ring_batch_start_single(&shape, (uint8_t *)batch, 0, 48);
    while (event_producer_forward(producer, (uint8_t *)batch, sizeof batch, false))
        ;
    while (event_producer_forward(producer, (uint8_t *)batch, sizeof batch, true))
        spilled += sizeof batch;
    assert_int_equal(spilled, shape.bytes);
    event_producer_close(producer);
}

struct reading {
    struct event *events;
    size_t count, taken;
};

static bool keep_event(void *context, const struct event *event)
{
    struct reading *reading = context;

    if (reading->taken == reading->count)
        return false;
    reading->events[reading->taken++] = *event;
    return true;
}

/* Their data stays in the queue as long as nothing more is sent. */
static size_t read_events(struct event_consumer *reader, struct event *events, size_t count,
                          unsigned timeout_ms)
{
    return event_consumer_poll(reader, keep_event, &(struct reading){events, count, 0}, timeout_ms);
}

static void a_new_consumer_goes_on_within_a_batch(void **state)
{
    struct event_producer *producer = event_producer_open(queues, &maps, EVENTS);
    const uint64_t batch[] = {
        UINT64_C(4) << RING_TIME_BITS, 1, 'a', 1 | UINT64_C(1) << 32, '-', 1, 'b', 1, 'c'};
    struct event_consumer *second;
    struct event events[4];
    struct error error;
    (void)state;

    assert_true(event_producer_forward(producer, (const uint8_t *)batch, sizeof batch, false));
    assert_int_equal(read_events(consumer, events, 0, 0), 0);
    assert_int_equal(read_events(consumer, events, 1, 0), 1);
    assert_memory_equal(events[0].data, "a", events[0].size);
    assert_int_equal(event_consumer_open(queues, &maps, EVENTS, &second, &error), -EBUSY);
    assert_non_null(strstr(error.text, "already reads the events of 'events'"));
    assert_int_equal(event_consumer_open(queues, &maps, ARRAY, &second, NULL), -EINVAL);
    event_consumer_close(consumer);
    assert_int_equal(event_consumer_open(queues, &maps, EVENTS, &consumer, NULL), 0);
    assert_int_equal(read_events(consumer, events, 4, 0), 2);
    assert_memory_equal(events[0].data, "b", 1);
    assert_memory_equal(events[1].data, "c", 1);
    assert_int_equal(read_events(consumer, events, 4, 2), 0);
    assert_int_equal(event_queue_counts(queues, &maps, EVENTS).damaged, 0);
    event_producer_close(producer);
}

static void records_without_headers_can_be_taken_in_any_steps(void **state)
{
    struct event_producer *producer = event_producer_open(queues, &maps, ALIKE);
    const uint64_t batch[] = {UINT64_C(5) << RING_TIME_BITS, 0, 1, 2, 3, 4};
    struct event_consumer *reader;
    struct event events[7];
    size_t taken = 0;
    (void)state;

    assert_int_equal(event_consumer_open(queues, &maps, ALIKE, &reader, NULL), 0);
    for (unsigned i = 0; i < 8; i++)
        assert_true(event_producer_forward(producer, (const uint8_t *)batch, sizeof batch, false));
    for (size_t step = 0; taken < 8 * (ARRAY_COUNT(batch) - 1); step = (step + 1) % 8) {
        size_t count = read_events(reader, events, step, 0);

        assert_int_equal(count, min_u64(step, 40 - taken));
        for (size_t i = 0; i < count; i++, taken++)
            assert_memory_equal(events[i].data, &batch[1 + taken % 5], 3);
    }
    assert_int_equal(event_producer_send(producer, "four", 4), -ENOSPC);
    assert_int_equal(event_queue_counts(queues, &maps, ALIKE).received, 40);
    event_consumer_close(reader);
    event_producer_close(producer);
}

static pid_t start_sending(uint32_t thread, uint32_t count)
{
    pid_t child = fork();

    if (child)
        return child;
    struct event_producer *producer = event_producer_open(queues, &maps, EVENTS);
    for (uint32_t i = 0; i < count; i++)
        send_numbered(producer, thread, i);
    _exit(0);
}

static void processes_send_side_by_side(void **state)
{
    enum { PROCESSES = 3, EACH = 100000 };
    (void)state;

    for (uint32_t i = 0; i < PROCESSES; i++)
        assert_true(start_sending(i, EACH) > 0);
    while (waitpid(-1, NULL, WNOHANG) >= 0)
        event_consumer_poll(consumer, take, NULL, 1);
    event_consumer_poll(consumer, take, NULL, 0);
    assert_sound((uint64_t)PROCESSES * EACH);
}

static void a_killed_producer_tears_nothing_and_frees_its_lane(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 8; i++) {
        pid_t child = start_sending(i, UINT32_MAX);

        assert_true(child > 0);
        uint64_t taken = event_consumer_poll(consumer, take, NULL, 10000);
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        assert_true(taken);
        event_consumer_poll(consumer, take, NULL, 0);
    }
    assert_int_equal(audit->torn + audit->disordered, 0);
    assert_int_equal(event_queue_find(queues, &maps, EVENTS).header->lanes_used, 1);
}

static void a_dead_consumer_is_noticed_and_replaced(void **state)
{
    struct event_producer *producer = event_producer_open(queues, &maps, PRINTS);
    uint8_t record[FORMAT_RECORD_BYTES];
    struct event_consumer *printer;
    struct event event;
    (void)state;

    assert_false(event_producer_is_abandoned(producer));
    if (!fork())
        _exit(event_consumer_open(queues, &maps, PRINTS, &printer, NULL));
    wait(NULL);
    assert_true(event_producer_is_abandoned(producer));
    assert_int_equal(event_consumer_open(queues, &maps, PRINTS, &printer, NULL), 0);
    event_producer_send(producer, "no NUL", 6);
    event_producer_send(producer, record,
                        format_pack(record, "%d!", 4, &(uint64_t){-3}, 1, NULL, NULL));
    assert_int_equal(read_events(printer, &event, 1, 0), 1);
    assert_string_equal(event.text, "-3!");
    assert_int_equal(event_queue_counts(queues, &maps, PRINTS).damaged, 1);
    event_consumer_close(printer);
    event_producer_close(producer);
}

static void a_producer_without_a_lane_counts_its_events(void **state)
{
    struct event_producer *producers[EVENT_MAX_LANES + 1];
    (void)state;

    for (uint32_t i = 0; i < ARRAY_COUNT(producers); i++) {
        producers[i] = event_producer_open(queues, &maps, EVENTS);
        assert_int_equal(send_numbered(producers[i], i, 0), i < EVENT_MAX_LANES ? 0 : -ENOSPC);
    }
    for (uint32_t i = 0; i < ARRAY_COUNT(producers); i++)
        event_producer_close(producers[i]);
    event_consumer_poll(consumer, take, NULL, 0);
    assert_sound(ARRAY_COUNT(producers));
}

static void a_damaged_queue_is_skipped_and_works_again(void **state)
{
    struct event_queue queue = event_queue_find(queues, &maps, EVENTS);
    struct event_lane *lane = &queue.header->lanes[0];
    uint64_t seed = 2;
    (void)state;

    for (uint32_t i = 0; i < 300; i++) {
        struct event_producer *producer = event_producer_open(queues, &maps, EVENTS);
        uint8_t *targets[] = {(uint8_t *)lane->heads, (uint8_t *)lane->tails,
                              event_queue_place(&queue, 0, CIRCLE_FLOW, lane->heads[CIRCLE_FLOW])};

        for (uint32_t j = 0; j < 5; j++)
            assert_int_equal(send_numbered(producer, i, j), 0);
        event_producer_close(producer);
        targets[i % 3][random_below(&seed, 16)] ^= 1 + random_below(&seed, 255);
        queue.header->lanes_used |= random_next(&seed);
        event_consumer_poll(consumer, take, NULL, 0);
        assert_int_equal(event_consumer_poll(consumer, take, NULL, 0), 0);
    }
    assert_true(event_queue_counts(queues, &maps, EVENTS).damaged > 100);
    assert_true(audit->received > 500);
}

#define QUEUE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        QUEUE_TEST(order_holds_across_laps_spills_and_drops),
        QUEUE_TEST(only_a_batch_that_cannot_stay_may_spill),
        QUEUE_TEST(a_new_consumer_goes_on_within_a_batch),
        QUEUE_TEST(records_without_headers_can_be_taken_in_any_steps),
        QUEUE_TEST(processes_send_side_by_side),
        QUEUE_TEST(a_killed_producer_tears_nothing_and_frees_its_lane),
        QUEUE_TEST(a_dead_consumer_is_noticed_and_replaced),
        QUEUE_TEST(a_producer_without_a_lane_counts_its_events),
        QUEUE_TEST(a_damaged_queue_is_skipped_and_works_again),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
