/* CUDA's ordering rules, one at a time. */
#include "world.h"

#include "base/util.h"

enum { BUFFER = 0x1000, SIZE = 256, A = 1, B, C };

static int set_up(void **state)
{
    static struct world world;

    world_open(&world, ROOMY);
    allocate(&world, BUFFER, SIZE);
    *state = &world;
    return 0;
}

static int tear_down(void **state)
{
    world_close(*state);
    return 0;
}

/* Writes the whole buffer from a new site, and returns that. */
static uint64_t fill(struct world *world, struct race_step *step)
{
    uint64_t site = step->tick;

    touch(world, step, WRITES(site), BUFFER, SIZE);
    return site;
}

#define assert_order(world, site, step, strength) \
    assert_int_equal(verdict(world, site, fill(world, step)), strength)

static void only_the_legacy_stream_orders_others(void **state)
{
    static const struct {
        int first, second;
        enum race_strength strength;
    } pairs[] = {
        {FREE, FREE, RACE_GUARANTEED},         {LEGACY, BLOCKING, RACE_GUARANTEED},
        {BLOCKING, LEGACY, RACE_GUARANTEED},   {BLOCKING, BLOCKING_TOO, RACE_UNORDERED},
        {LEGACY, FREE, RACE_UNORDERED},        {FREE, LEGACY, RACE_UNORDERED},
        {LEGACY, PEER_LEGACY, RACE_UNORDERED}, {PEER_BLOCKING, LEGACY, RACE_UNORDERED},
    };
    struct world *world = *state;

    for (size_t i = 0; i < ARRAY_COUNT(pairs); i++) {
        uint64_t first = fill(world, launch(world, pairs[i].first));

        assert_order(world, first, launch(world, pairs[i].second), pairs[i].strength);
    }
}

static void any_action_in_the_legacy_stream_joins_blocking_streams(void **state)
{
    struct world *world = *state;
    uint64_t site = fill(world, launch(world, BLOCKING));

    record(world, MAIN, LEGACY, 0);
    assert_order(world, site, launch(world, BLOCKING_TOO), RACE_GUARANTEED);

    site = fill(world, launch(world, BLOCKING));
    wait_for(world, MAIN, LEGACY, 0);
    assert_order(world, site, launch(world, BLOCKING_TOO), RACE_GUARANTEED);

    site = fill(world, launch(world, BLOCKING));
    synchronise(world, MAIN, LEGACY);
    assert_order(world, site, on_host(world, MAIN), RACE_GUARANTEED);
}

static void a_wait_takes_the_record_current_at_its_call(void **state)
{
    struct world *world = *state;
    uint64_t early = fill(world, launch(world, FREE));

    wait_for(world, MAIN, FREE_TOO, 0);
    record(world, MAIN, FREE, 0);
    assert_order(world, early, launch(world, FREE_TOO), RACE_UNORDERED);

    uint64_t late = fill(world, launch(world, FREE));

    wait_for(world, MAIN, FREE_TOO, 0);
    assert_order(world, early, launch(world, FREE_TOO), RACE_GUARANTEED);
    assert_order(world, late, launch(world, FREE_TOO), RACE_UNORDERED);

    record(world, MAIN, PEER_LEGACY, 0);
    follow(world, MAIN, &world->events[0].clock);
    assert_order(world, early, on_host(world, MAIN), RACE_UNORDERED);
}

static void an_edge_passes_through_an_idle_stream(void **state)
{
    struct world *world = *state;
    uint64_t site = fill(world, launch(world, FREE));

    record(world, MAIN, FREE, 0);
    wait_for(world, MAIN, FREE_TOO, 0);
    record(world, MAIN, FREE_TOO, 1);
    wait_for(world, MAIN, PEER_BLOCKING, 1);
    assert_order(world, site, launch(world, PEER_BLOCKING), RACE_GUARANTEED);
}

static void host_threads_carry_a_synchronise(void **state)
{
    struct world *world = *state;
    uint64_t site = fill(world, launch(world, FREE));

    synchronise(world, WORKER, FREE);
    unlock(world, WORKER, 0);
    assert_order(world, site, on_host(world, MAIN), RACE_UNORDERED);
    follow(world, MAIN, &world->locks[0]);
    assert_order(world, site, on_host(world, MAIN), RACE_GUARANTEED);
}

static void work_enqueued_during_a_synchronise_is_not_awaited(void **state)
{
    struct world *world = *state;
    struct race_clock awaited = {0};
    uint64_t before = fill(world, launch(world, FREE));

    race_stream_snapshot(world->order, &world->streams[FREE], &awaited);

    uint64_t during = fill(world, launch(world, FREE));

    follow(world, WORKER, &awaited);
    race_clock_free(&awaited);
    assert_order(world, before, on_host(world, WORKER), RACE_GUARANTEED);
    assert_order(world, during, on_host(world, WORKER), RACE_UNORDERED);
}

static void assert_completion(struct world *world, struct race_completion completion,
                              enum race_strength earlier, enum race_strength itself)
{
    uint64_t kernel = fill(world, launch(world, LEGACY));
    uint64_t copy = fill(world, call(world, MAIN, LEGACY, completion));

    assert_order(world, kernel, on_host(world, MAIN), earlier);
    assert_order(world, copy, on_host(world, MAIN), itself);
}

static void copies_and_memsets_complete_as_documented(void **state)
{
    enum { NO = RACE_UNORDERED, MAY = RACE_UNGUARANTEED, YES = RACE_GUARANTEED };
    static const struct {
        enum race_memory_kind to, from;
        int earlier, itself, when_async;
    } copies[] = {
        {RACE_DEVICE, RACE_PAGEABLE, YES, NO, MAY},
        {RACE_DEVICE_VARIABLE, RACE_PAGEABLE, YES, NO, MAY},
        {RACE_DEVICE, RACE_PINNED, YES, YES, NO},
        {RACE_DEVICE, RACE_REGISTERED, YES, YES, NO},
        {RACE_PINNED, RACE_DEVICE, YES, YES, NO},
        {RACE_PAGEABLE, RACE_DEVICE, YES, YES, MAY},
        {RACE_PINNED, RACE_PAGEABLE, YES, YES, YES},
        {RACE_PINNED, RACE_REGISTERED, YES, YES, YES},
        {RACE_DEVICE, RACE_DEVICE, NO, NO, NO},
        {RACE_MANAGED, RACE_DEVICE, MAY, MAY, NO},
        {RACE_DEVICE, RACE_MANAGED, MAY, MAY, NO},
        {RACE_MANAGED, RACE_PAGEABLE, YES, MAY, MAY},
    };
    struct world *world = *state;

    for (size_t i = 0; i < ARRAY_COUNT(copies); i++) {
        assert_completion(world, race_copy_completion(copies[i].to, copies[i].from, false),
                          copies[i].earlier, copies[i].itself);
        assert_completion(world, race_copy_completion(copies[i].to, copies[i].from, true),
                          copies[i].when_async, copies[i].when_async);
    }
    assert_completion(world, race_memset_completion(RACE_PINNED, false), RACE_GUARANTEED,
                      RACE_GUARANTEED);
    assert_completion(world, race_memset_completion(RACE_PINNED, true), RACE_UNORDERED,
                      RACE_UNORDERED);
    assert_completion(world, race_memset_completion(RACE_DEVICE, false), RACE_UNORDERED,
                      RACE_UNORDERED);
}

static void a_graph_orders_by_its_edges_and_its_launches(void **state)
{
    enum { MERGE, LEFT, RIGHT, FORK, NODES };
    static const struct race_edge edges[] = {{FORK, LEFT}, {FORK, RIGHT}, {LEFT, MERGE}};
    struct world *world = *state;
    struct race_origin origins[NODES] = {0};
    struct race_step *steps[NODES];
    struct race_graph *graph = NULL;
    uint64_t sites[2][NODES], before = fill(world, launch(world, FREE));

    assert_int_equal(race_graph_create(&graph, NODES, edges, ARRAY_COUNT(edges), NULL), 0);
    for (int round = 0; round < 2; round++) {
        launch_nodes(world->order, graph, &world->streams[FREE + round], &world->threads[MAIN],
                     origins, steps);
        for (int node = 0; node < NODES; node++)
            sites[round][node] = fill(world, steps[node]);
    }
    race_graph_destroy(graph);

    assert_int_equal(verdict(world, before, sites[0][RIGHT]), RACE_GUARANTEED);
    assert_int_equal(verdict(world, sites[0][FORK], sites[0][MERGE]), RACE_GUARANTEED);
    assert_int_equal(verdict(world, sites[0][RIGHT], sites[0][MERGE]), RACE_UNORDERED);
    assert_int_equal(verdict(world, sites[0][RIGHT], sites[1][FORK]), RACE_GUARANTEED);
    assert_order(world, sites[1][RIGHT], launch(world, FREE_TOO), RACE_GUARANTEED);
    assert_order(world, sites[1][RIGHT], launch(world, FREE), RACE_UNORDERED);
}

static void expect_next_node(void *next, uint32_t node, struct race_timeline *timeline)
{
    (void)timeline;
    assert_int_equal(node, (*(uint32_t *)next)++);
}

static void a_deep_branch_is_visited_before_a_later_node(void **state)
{
    enum { FORK, CHILD, DEEP, LATER, NODES };
    static const struct race_edge edges[] = {{FORK, CHILD}, {CHILD, DEEP}, {FORK, LATER}};
    struct world *world = *state;
    struct race_graph *graph = NULL;
    uint32_t next = 0;

    assert_int_equal(race_graph_create(&graph, NODES, edges, ARRAY_COUNT(edges), NULL), 0);
    race_graph_visit(world->order, graph, &world->streams[FREE], &world->threads[MAIN],
                     expect_next_node, &next);
    race_graph_destroy(graph);
    assert_int_equal(next, NODES);
}

static void atomics_race_unless_each_scope_holds_the_other(void **state)
{
    static const struct {
        enum race_scope kernel, other;
        int stream; /* or RACE_HOST */
        enum race_strength strength;
    } pairs[] = {
        {RACE_DEVICE_SCOPE, RACE_DEVICE_SCOPE, FREE_TOO, RACE_GUARANTEED},
        {RACE_DEVICE_SCOPE, RACE_BLOCK_SCOPE, FREE_TOO, RACE_UNORDERED},
        {RACE_SYSTEM_SCOPE, RACE_NOT_ATOMIC, FREE_TOO, RACE_UNORDERED},
        {RACE_DEVICE_SCOPE, RACE_SYSTEM_SCOPE, PEER_LEGACY, RACE_UNORDERED},
        {RACE_SYSTEM_SCOPE, RACE_SYSTEM_SCOPE, PEER_LEGACY, RACE_GUARANTEED},
        {RACE_DEVICE_SCOPE, RACE_SYSTEM_SCOPE, RACE_HOST, RACE_UNORDERED},
        {RACE_SYSTEM_SCOPE, RACE_SYSTEM_SCOPE, RACE_HOST, RACE_GUARANTEED},
    };
    struct world *world = *state;

    for (size_t i = 0; i < ARRAY_COUNT(pairs); i++) {
        int stream = pairs[i].stream;

        touch(world, launch(world, FREE), (struct race_access){2 * i, true, pairs[i].kernel},
              BUFFER, 4);
        touch(world, stream == RACE_HOST ? on_host(world, MAIN) : launch(world, stream),
              (struct race_access){2 * i + 1, true, pairs[i].other}, BUFFER, 4);
        assert_int_equal(verdict(world, 2 * i, 2 * i + 1), pairs[i].strength);
    }
}

static void a_finding_names_both_sides_and_the_shared_byte(void **state)
{
    struct world *world = *state;
    struct race_step *kernel = launch(world, FREE);

    touch(world, on_host(world, WORKER), READS(B), BUFFER + 100, 8);
    touch(world, on_host(world, WORKER), READS(B), BUFFER + 101, 8);
    touch(world, on_host(world, WORKER), WRITES(C), BUFFER + 101, 8);
    touch(world, kernel, WRITES(A), BUFFER, 101);

    struct race_summary summary = race_engine_summary(world->engine);
    const struct race_conflict *example = &summary.findings->example;

    assert_int_equal(summary.finding_count, 1);
    assert_int_equal(summary.findings->count, 1);
    assert_int_equal(example->first.access.site, A);
    assert_int_equal(example->first.origin.tag, FREE);
    assert_int_equal(example->second.access.site, B);
    assert_int_equal(example->second.origin.device, RACE_HOST);
    assert_int_equal(example->address, BUFFER + 100);
    assert_int_equal(example->region.start, BUFFER);
    assert_int_equal(example->region.kind, RACE_PINNED);
}

static void a_late_report_finds_a_race_behind_milder_repeats(void **state)
{
    struct world *world = *state;
    struct race_step *slow = launch(world, FREE);

    touch(world, launch(world, FREE_TOO), WRITES(B), BUFFER, SIZE);
    race_order_join(world->order, &world->threads[MAIN].clock, &world->contexts[0].all,
                    RACE_UNGUARANTEED);
    for (int repeat = 0; repeat < 20; repeat++)
        touch(world, launch(world, FREE_TOO), WRITES(B), BUFFER, SIZE);
    touch(world, slow, READS(A), BUFFER, SIZE);
    assert_int_equal(verdict(world, A, B), RACE_UNORDERED);
}

static void a_stream_ordered_free_races_with_readers_on_either_side(void **state)
{
    struct world *world = *state;
    struct race_step *before = launch(world, FREE_TOO), *freeing = launch(world, FREE);

    deallocate(world, BUFFER);
    touch(world, launch(world, FREE_TOO), READS(C), BUFFER, 4);
    touch(world, freeing, WRITES(B), BUFFER, SIZE);
    touch(world, before, READS(A), BUFFER, 4);
    assert_int_equal(verdict(world, A, B), RACE_UNORDERED);
    assert_int_equal(verdict(world, C, B), RACE_UNORDERED);
}

static void a_reused_address_starts_afresh(void **state)
{
    struct world *world = *state;
    struct race_step *old_kernel = launch(world, FREE);

    deallocate(world, BUFFER);
    allocate(world, BUFFER, SIZE);

    uint64_t new_site = fill(world, launch(world, FREE_TOO));

    assert_order(world, new_site, old_kernel, RACE_GUARANTEED);
    assert_order(world, new_site, launch(world, FREE), RACE_UNORDERED);
}

#define RULE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RULE(only_the_legacy_stream_orders_others),
        RULE(any_action_in_the_legacy_stream_joins_blocking_streams),
        RULE(a_wait_takes_the_record_current_at_its_call),
        RULE(an_edge_passes_through_an_idle_stream),
        RULE(host_threads_carry_a_synchronise),
        RULE(work_enqueued_during_a_synchronise_is_not_awaited),
        RULE(copies_and_memsets_complete_as_documented),
        RULE(a_graph_orders_by_its_edges_and_its_launches),
        RULE(a_deep_branch_is_visited_before_a_later_node),
        RULE(atomics_race_unless_each_scope_holds_the_other),
        RULE(a_finding_names_both_sides_and_the_shared_byte),
        RULE(a_late_report_finds_a_race_behind_milder_repeats),
        RULE(a_stream_ordered_free_races_with_readers_on_either_side),
        RULE(a_reused_address_starts_afresh),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
