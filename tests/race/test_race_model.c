/* Seeded random programs run on the engine and on the model. Accesses arrive late and in any order.
 */
#include "model.h"
#include "world.h"

#include <inttypes.h>

#include "base/util.h"

enum { PROGRAMS = 1500, CALLS = 160, GRAPHS = 2, GRAPH_NODES = 5, GRAPH_EDGES = 6, MAX_OPEN = 24 };

struct open_step {
    struct race_step *step;
    int node;
    int allocations[MODEL_BYTES]; /* as they were at its call */
};

struct graph {
    struct race_graph *engine_graph;
    struct race_edge edges[GRAPH_EDGES];
    size_t node_count, edge_count;
    int last_launch;
};

struct run {
    uint64_t seed;
    struct world world;
    struct model model;
    /* How this program is drawn: its sizes, its lateness and its share of calls that give order. */
    int threads, streams, sites, patience, orderliness;

    /* The model's last node for each object. */
    int thread_nodes[THREADS], stream_nodes[STREAMS], event_nodes[EVENTS], lock_nodes[LOCKS];
    struct graph graphs[GRAPHS];
    struct open_step open[MAX_OPEN + GRAPH_NODES];
    int open_count;

    int allocations[MODEL_BYTES], allocation_count;
    struct race_region live[2];
    uint64_t unallocated_bytes;
};

static int draw(struct run *run, int limit)
{
    return random_below(&run->seed, limit);
}

static int node_after(struct run *run, int earlier)
{
    int node = model_add_node(&run->model);

    model_add_edge(&run->model, earlier, node, RACE_GUARANTEED);
    return node;
}

static void thread_follows(struct run *run, int thread, int node, enum race_strength strength)
{
    run->thread_nodes[thread] = node_after(run, run->thread_nodes[thread]);
    model_add_edge(&run->model, node, run->thread_nodes[thread], strength);
}

static bool waits_implicitly(int stream, int other)
{
    return device_of(stream) == device_of(other) &&
           ((kind_of(stream) == RACE_LEGACY && kind_of(other) == RACE_BLOCKING) ||
            (kind_of(stream) == RACE_BLOCKING && kind_of(other) == RACE_LEGACY));
}

static int stream_action(struct run *run, int thread, int stream)
{
    int node = node_after(run, run->thread_nodes[thread]);

    for (int other = 0; other < STREAMS; other++)
        if (other == stream || waits_implicitly(stream, other))
            model_add_edge(&run->model, run->stream_nodes[other], node, RACE_GUARANTEED);
    return run->stream_nodes[stream] = node;
}

static void opened(struct run *run, struct race_step *step, int node)
{
    struct open_step *open = &run->open[run->open_count++];

    assert_non_null(step);
    open->step = step;
    open->node = node;
    memcpy(open->allocations, run->allocations, sizeof open->allocations);
}

static void report_access(struct run *run, const struct open_step *open)
{
    struct race_access access = {draw(run, run->sites), draw(run, 2),
                                 draw(run, 4) ? RACE_NOT_ATOMIC : draw(run, 4)};
    struct model_access seen = {.node = open->node, .actor = {access, open->step->origin}};
    struct race_box box = {
        draw(run, 120), 1 + draw(run, 40), 1 + draw(run, 3), draw(run, 48), 1, 0};
    struct race_bytes bytes = {0};

    for (uint64_t at = 0; at < MODEL_BYTES; at++) {
        bool touched = false;

        for (uint64_t row = 0; row < box.rows; row++)
            touched |= at - (box.start + row * box.row_pitch) < box.width;
        seen.allocations[at] = touched ? open->allocations[at] : 0;
        run->unallocated_bytes += touched && !open->allocations[at];
    }
    model_add_access(&run->model, &seen);
    assert_int_equal(race_bytes_from_box(&bytes, box, NULL), 0);
    race_engine_report(run->world.engine, open->step, access, &bytes);
    race_bytes_free(&bytes);
}

static void advance_a_step(struct run *run)
{
    struct open_step *open = &run->open[draw(run, run->open_count)];

    report_access(run, open);
    if (!draw(run, 4))
        return;
    race_step_close(run->world.order, open->step);
    *open = run->open[--run->open_count];
}

static void enqueue(struct run *run, int thread, int stream, struct race_completion completion)
{
    int earlier = stream_action(run, thread, stream), node = node_after(run, earlier);

    run->stream_nodes[stream] = node;
    thread_follows(run, thread, earlier, completion.earlier);
    thread_follows(run, thread, node, completion.itself);
    opened(run, call(&run->world, thread, stream, completion), node);
}

/* Edges lead from higher numbers to lower ones, so that the engine has to sort them. */
static void draw_graph(struct run *run, struct graph *graph)
{
    *graph = (struct graph){.node_count = draw(run, GRAPH_NODES + 1)};
    graph->edge_count = graph->node_count > 1 ? draw(run, GRAPH_EDGES + 1) : 0;
    for (size_t i = 0; i < graph->edge_count; i++) {
        uint32_t from = 1 + draw(run, graph->node_count - 1);

        graph->edges[i] = (struct race_edge){from, draw(run, from)};
    }
    assert_int_equal(race_graph_create(&graph->engine_graph, graph->node_count, graph->edges,
                                       graph->edge_count, NULL),
                     0);
}

static void launch_graph(struct run *run, int thread, int stream)
{
    struct graph *graph = &run->graphs[draw(run, GRAPHS)];
    struct race_origin origins[GRAPH_NODES];
    struct race_step *steps[GRAPH_NODES];
    int nodes[GRAPH_NODES] = {0}, start = stream_action(run, thread, stream);

    for (int i = 0; i < GRAPH_NODES; i++)
        origins[i] = (struct race_origin){.device = draw(run, 6) ? device_of(stream) : RACE_HOST};
    launch_nodes(run->world.order, graph->engine_graph, &run->world.streams[stream],
                 &run->world.threads[thread], origins, steps);

    model_add_edge(&run->model, graph->last_launch, start, RACE_GUARANTEED);
    graph->last_launch = run->stream_nodes[stream] = node_after(run, start);
    for (size_t node = graph->node_count; node--;) {
        nodes[node] = node_after(run, start);
        for (size_t i = 0; i < graph->edge_count; i++)
            if (graph->edges[i].to == node)
                model_add_edge(&run->model, nodes[graph->edges[i].from], nodes[node],
                               RACE_GUARANTEED);
        model_add_edge(&run->model, nodes[node], graph->last_launch, RACE_GUARANTEED);
        opened(run, steps[node], nodes[node]);
    }
}

/* Each half of the memory has at most one live allocation. */
static void allocate_or_free(struct run *run, int half)
{
    struct race_region *region = &run->live[half];

    if (region->size) {
        deallocate(&run->world, region->start);
        region->size = 0;
        return;
    }
    region->start = half * MODEL_BYTES / 2 + draw(run, 30);
    region->size = 60 + draw(run, 39);
    allocate(&run->world, region->start, region->size);
    run->allocation_count++;
    for (uint64_t i = 0; i < region->size; i++)
        run->allocations[region->start + i] = run->allocation_count;
}

static void synchronise_device(struct run *run, int thread, int device, enum race_strength strength)
{
    race_order_join(run->world.order, &run->world.threads[thread].clock,
                    &run->world.contexts[device].all, strength);
    for (int stream = 0; stream < STREAMS; stream++)
        if (device_of(stream) == device)
            thread_follows(run, thread, run->stream_nodes[stream], strength);
}

static void give_order(struct run *run, int thread, int stream)
{
    struct world *world = &run->world;
    int event = draw(run, EVENTS), lock = draw(run, LOCKS);

    switch (draw(run, 8)) {
    case 0:
        record(world, thread, stream, event);
        run->event_nodes[event] = stream_action(run, thread, stream);
        break;
    case 1:
        wait_for(world, thread, stream, event);
        if (run->event_nodes[event])
            model_add_edge(&run->model, run->event_nodes[event], stream_action(run, thread, stream),
                           RACE_GUARANTEED);
        break;
    case 2:
        follow(world, thread, &world->events[event].clock);
        thread_follows(run, thread, run->event_nodes[event], RACE_GUARANTEED);
        break;
    case 3:
        synchronise(world, thread, stream);
        for (int other = 0; other < STREAMS; other++)
            if (other == stream ||
                (kind_of(stream) == RACE_LEGACY && waits_implicitly(stream, other)))
                thread_follows(run, thread, run->stream_nodes[other], RACE_GUARANTEED);
        break;
    case 4:
        synchronise_device(run, thread, device_of(stream), 1 + draw(run, 2));
        break;
    case 5:
        unlock(world, thread, lock);
        run->lock_nodes[lock] = node_after(run, run->lock_nodes[lock]);
        model_add_edge(&run->model, run->thread_nodes[thread], run->lock_nodes[lock],
                       RACE_GUARANTEED);
        break;
    case 6:
        follow(world, thread, &world->locks[lock]);
        thread_follows(run, thread, run->lock_nodes[lock], RACE_GUARANTEED);
        break;
    default:
        enqueue(run, thread, stream, (struct race_completion){draw(run, 3), draw(run, 3)});
    }
}

static void make_call(struct run *run)
{
    int thread = draw(run, run->threads), stream = draw(run, run->streams), work = draw(run, 20);

    if (draw(run, 10) < run->orderliness) {
        give_order(run, thread, stream);
    } else if (work < 11) {
        enqueue(run, thread, stream, RACE_ASYNCHRONOUS);
    } else if (work < 17) {
        run->thread_nodes[thread] = node_after(run, run->thread_nodes[thread]);
        struct race_origin origin = {.device = RACE_HOST, .looks_back = draw(run, 2)};

        opened(run, race_step_open(run->world.order, &run->world.threads[thread], origin),
               run->thread_nodes[thread]);
        if (origin.looks_back) {
            report_access(run, &run->open[--run->open_count]);
            race_step_close(run->world.order, run->open[run->open_count].step);
        }
    } else if (work < 19) {
        launch_graph(run, thread, stream);
    } else {
        allocate_or_free(run, draw(run, 2));
    }
}

static void begin_program(struct run *run, uint64_t seed)
{
    *run = (struct run){.seed = seed};
    run->threads = 1 + draw(run, THREADS);
    run->streams = 1 + draw(run, STREAMS);
    run->sites = 1 + draw(run, MODEL_SITES);
    run->patience = draw(run, MAX_OPEN);
    run->orderliness = 2 + draw(run, 8);
    world_open(&run->world, ROOMY);
    model_reset(&run->model);
    for (int i = 0; i < GRAPHS; i++)
        draw_graph(run, &run->graphs[i]);
    allocate_or_free(run, 0);
    allocate_or_free(run, 1);
}

static void compare_findings(const struct run *run, uint64_t seed, size_t *pairs_by_strength)
{
    for (int low = 0; low < run->sites; low++) {
        for (int high = low; high < run->sites; high++) {
            const struct model_finding *expected = &run->model.findings[low][high];
            const struct race_finding *found = finding_of(&run->world, low, high);
            enum race_strength strength = verdict(&run->world, low, high);
            uint64_t count = found ? found->count : 0;

            if (strength != expected->strength || count != expected->count)
                fail_msg("seed %" PRIu64 ", sites %d and %d: strength %d and count %" PRIu64
                         ", but the model has %d and %" PRIu64,
                         seed, low, high, strength, count, expected->strength, expected->count);
            pairs_by_strength[strength]++;
        }
    }

    struct race_gaps gaps = race_engine_summary(run->world.engine).gaps;
    struct race_gaps expected = {.unallocated_bytes = run->unallocated_bytes};

    assert_memory_equal(&gaps, &expected, sizeof gaps);
}

static void findings_agree_with_the_model(void **state)
{
    static struct run run;
    size_t pairs_by_strength[RACE_GUARANTEED + 1] = {0};
    (void)state;

    for (uint64_t seed = 1; seed <= PROGRAMS; seed++) {
        begin_program(&run, seed);
        for (int i = 0; i < CALLS; i++) {
            make_call(&run);
            while (run.open_count > run.patience)
                advance_a_step(&run);
        }
        while (run.open_count)
            advance_a_step(&run);
        compare_findings(&run, seed, pairs_by_strength);
        for (int i = 0; i < GRAPHS; i++)
            race_graph_destroy(run.graphs[i].engine_graph);
        world_close(&run.world);
    }
    /* Agreement says little unless each verdict is common. */
    for (size_t i = 0; i < ARRAY_COUNT(pairs_by_strength); i++)
        assert_true(pairs_by_strength[i] > PROGRAMS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(findings_agree_with_the_model)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
