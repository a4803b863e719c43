#include "world.h"

int device_of(int stream)
{
    return stream >= PEER_LEGACY;
}

enum race_stream_kind kind_of(int stream)
{
    if (stream == LEGACY || stream == PEER_LEGACY)
        return RACE_LEGACY;
    return stream == FREE || stream == FREE_TOO ? RACE_NON_BLOCKING : RACE_BLOCKING;
}

void world_open(struct world *world, size_t history_budget)
{
    *world = (struct world){.engine = race_engine_create(history_budget)};
    assert_non_null(world->engine);
    world->order = race_engine_order(world->engine);
    for (int i = 0; i < STREAMS; i++)
        world->streams[i] =
            (struct race_stream){.context = &world->contexts[device_of(i)], .kind = kind_of(i)};
}

void world_close(struct world *world)
{
    for (int i = 0; i < THREADS; i++)
        race_clock_free(&world->threads[i].clock);
    for (int i = 0; i < DEVICES; i++)
        race_context_free(&world->contexts[i]);
    for (int i = 0; i < STREAMS; i++)
        race_clock_free(&world->streams[i].timeline.clock);
    for (int i = 0; i < EVENTS; i++)
        race_clock_free(&world->events[i].clock);
    for (int i = 0; i < LOCKS; i++)
        race_clock_free(&world->locks[i]);
    race_engine_destroy(world->engine);
}

void allocate(struct world *world, uint64_t start, uint64_t size)
{
    struct race_region region = {.start = start, .size = size, .kind = RACE_PINNED};

    assert_int_equal(race_engine_allocate(world->engine, region, NULL), 0);
}

void deallocate(struct world *world, uint64_t start)
{
    assert_int_equal(race_engine_free(world->engine, start, NULL), 0);
}

struct race_step *on_host(struct world *world, int thread)
{
    return race_step_open(world->order, &world->threads[thread],
                          (struct race_origin){thread, .device = RACE_HOST});
}

struct race_step *call(struct world *world, int thread, int stream,
                       struct race_completion completion)
{
    return race_stream_enqueue(world->order, &world->streams[stream], &world->threads[thread],
                               (struct race_origin){stream, .device = device_of(stream)},
                               completion);
}

struct race_step *launch(struct world *world, int stream)
{
    return call(world, MAIN, stream, RACE_ASYNCHRONOUS);
}

void record(struct world *world, int thread, int stream, int event)
{
    race_stream_record(world->order, &world->streams[stream], &world->threads[thread],
                       &world->events[event]);
}

void wait_for(struct world *world, int thread, int stream, int event)
{
    race_stream_wait(world->order, &world->streams[stream], &world->threads[thread],
                     &world->events[event]);
}

void follow(struct world *world, int thread, const struct race_clock *clock)
{
    race_order_join(world->order, &world->threads[thread].clock, clock, RACE_GUARANTEED);
}

void synchronise(struct world *world, int thread, int stream)
{
    race_stream_snapshot(world->order, &world->streams[stream], &world->threads[thread].clock);
}

void unlock(struct world *world, int thread, int lock)
{
    race_order_join(world->order, &world->locks[lock], &world->threads[thread].clock,
                    RACE_GUARANTEED);
}

void report(struct world *world, struct race_step *step, struct race_access access, uint64_t start,
            uint64_t size)
{
    struct race_box range = {.start = start, .width = size, .rows = 1, .slices = 1};
    struct race_bytes bytes = {0};

    assert_int_equal(race_bytes_from_box(&bytes, range, NULL), 0);
    race_engine_report(world->engine, step, access, &bytes);
    race_bytes_free(&bytes);
}

void touch(struct world *world, struct race_step *step, struct race_access access, uint64_t start,
           uint64_t size)
{
    report(world, step, access, start, size);
    race_step_close(world->order, step);
}

const struct race_finding *finding_of(const struct world *world, uint64_t site, uint64_t other)
{
    struct race_summary summary = race_engine_summary(world->engine);

    for (size_t i = 0; i < summary.finding_count; i++) {
        const struct race_conflict *example = &summary.findings[i].example;
        uint64_t first = example->first.access.site, second = example->second.access.site;

        if ((first == site && second == other) || (first == other && second == site))
            return &summary.findings[i];
    }
    return NULL;
}

enum race_strength verdict(const struct world *world, uint64_t site, uint64_t other)
{
    const struct race_finding *finding = finding_of(world, site, other);

    return finding ? finding->example.strength : RACE_GUARANTEED;
}

struct plain_launch {
    struct race_order *order;
    const struct race_origin *origins;
    struct race_step **steps;
};

static void open_step(void *data, uint32_t node, struct race_timeline *timeline)
{
    const struct plain_launch *launch = data;

    launch->steps[node] = race_step_open(launch->order, timeline, launch->origins[node]);
}

void launch_nodes(struct race_order *order, struct race_graph *graph, struct race_stream *stream,
                  const struct race_timeline *thread, const struct race_origin *origins,
                  struct race_step **steps)
{
    race_graph_visit(order, graph, stream, thread, open_step,
                     &(struct plain_launch){order, origins, steps});
}
