/* Memory stays bounded, and whatever a limit leaves unchecked is counted. */
#include "world.h"

#include "base/util.h"

enum { BUFFER = 0x10000, SCRATCH = 0x100000, SIZE = 4096, A = 1, B, C };

static struct race_summary summary_of(const struct world *world)
{
    return race_engine_summary(world->engine);
}

/* A round of a training loop, with a stream, a thread and an allocation of its own. */
static void train_once(struct world *world, uint64_t round)
{
    uint64_t scratch = SCRATCH + round * SIZE, slot = BUFFER + round % 8 * 64;

    race_clock_free(&world->streams[FREE_TOO].timeline.clock);
    world->streams[FREE_TOO].timeline = (struct race_timeline){0};
    race_clock_free(&world->threads[WORKER].clock);
    world->threads[WORKER] = (struct race_timeline){0};
    follow(world, WORKER, &world->threads[MAIN].clock);

    allocate(world, scratch, SIZE);
    touch(world, on_host(world, WORKER), WRITES(A), slot, 64);

    struct race_step *upload = call(world, WORKER, FREE_TOO, RACE_ASYNCHRONOUS);
    struct race_step *kernel = launch(world, FREE);

    report(world, upload, READS(B), slot, 64);
    touch(world, upload, WRITES(B), scratch, SIZE);
    touch(world, kernel, WRITES(C), BUFFER + SIZE / 2, SIZE / 2);
    synchronise(world, MAIN, FREE_TOO);
    deallocate(world, scratch);
}

static void ten_times_the_rounds_need_no_more_memory(void **state)
{
    struct world world;
    struct race_step *persistent;
    size_t peaks[2] = {0};
    (void)state;

    world_open(&world, ROOMY);
    allocate(&world, BUFFER, SIZE);
    persistent = launch(&world, PEER_LEGACY);
    for (uint64_t round = 0; round < 11000; round++) {
        train_once(&world, round);
        peaks[round >= 1000] = max_u64(peaks[round >= 1000], summary_of(&world).history_bytes);
    }
    assert_in_range(peaks[1], 1, peaks[0] + peaks[0] / 20);
    assert_in_range(world.order->chain_count, 1, 4);
    assert_int_equal(summary_of(&world).finding_count, 0);

    touch(&world, persistent, READS(9), BUFFER, SIZE);
    assert_int_equal(verdict(&world, 9, A), RACE_UNORDERED);
    assert_int_equal(verdict(&world, 9, C), RACE_UNORDERED);

    struct race_gaps gaps = summary_of(&world).gaps;

    assert_memory_equal(&gaps, &(struct race_gaps){0}, sizeof gaps);
    world_close(&world);
}

/* Each record is covered by one that is 20,000 later, and no two pieces join. */
static void scattered_pieces_are_forgotten_once_rewritten(void **state)
{
    enum { PIECES = 20000, PITCH = 128, ROUNDS = 6, COPRIME = 7919 };
    struct world world;
    size_t first_round = 0;
    (void)state;

    world_open(&world, ROOMY);
    allocate(&world, SCRATCH, (uint64_t)PIECES * PITCH);
    for (uint64_t i = 0; i < (uint64_t)ROUNDS * PIECES; i++) {
        touch(&world, launch(&world, FREE), WRITES(A), SCRATCH + i * COPRIME % PIECES * PITCH, 1);
        if (i + 1 == PIECES)
            first_round = summary_of(&world).history_bytes;
    }
    assert_in_range(summary_of(&world).history_bytes, first_round, 3 * first_round);
    touch(&world, on_host(&world, MAIN), READS(B), SCRATCH + PITCH + 1, PITCH - 1);
    touch(&world, on_host(&world, MAIN), READS(C), SCRATCH + PITCH, 1);
    assert_int_equal(verdict(&world, A, B), RACE_GUARANTEED);
    assert_int_equal(verdict(&world, A, C), RACE_UNORDERED);
    world_close(&world);
}

static void past_the_budget_accesses_are_judged_but_not_kept(void **state)
{
    enum { BUDGET = 4096, SITES = 100 };
    struct world world;
    (void)state;

    world_open(&world, BUDGET);
    allocate(&world, BUFFER, SIZE);
    for (uint64_t site = 1; site <= SITES; site++)
        touch(&world, launch(&world, FREE), WRITES(site), BUFFER, SIZE);
    assert_in_range(summary_of(&world).history_bytes, 1, BUDGET);

    uint64_t unkept = summary_of(&world).gaps.unkept_accesses;

    touch(&world, on_host(&world, MAIN), READS(0), BUFFER, 1);
    assert_in_range(unkept, 1, SITES - 1);
    assert_int_equal(summary_of(&world).finding_count, SITES - unkept);
    world_close(&world);
}

static void too_much_unordered_work_is_refused_until_it_is_awaited(void **state)
{
    struct world world;
    (void)state;

    world_open(&world, ROOMY);
    allocate(&world, BUFFER, SIZE);
    for (int i = 0; i < RACE_MAX_CHAINS + 3; i++) {
        touch(&world, launch(&world, FREE), READS(A), BUFFER, SIZE);
        race_clock_free(&world.streams[FREE].timeline.clock);
    }
    assert_int_equal(summary_of(&world).gaps.steps, 3);

    follow(&world, MAIN, &world.contexts[0].all);
    touch(&world, launch(&world, FREE), WRITES(B), BUFFER, SIZE);
    touch(&world, launch(&world, FREE_TOO), WRITES(C), BUFFER, SIZE);
    assert_int_equal(summary_of(&world).gaps.steps, 3);
    assert_int_equal(summary_of(&world).finding_count, 1);
    assert_int_equal(verdict(&world, B, C), RACE_UNORDERED);
    world_close(&world);
}

static void unordered_work_that_left_no_accesses_holds_no_chain(void **state)
{
    struct world world;
    (void)state;

    world_open(&world, ROOMY);
    for (int i = 0; i < 2 * RACE_MAX_CHAINS; i++) {
        race_step_close(world.order, launch(&world, FREE));
        race_clock_free(&world.streams[FREE].timeline.clock);
    }
    assert_int_equal(world.order->chain_count, 1);
    world_close(&world);
}

static void findings_past_the_limit_are_counted(void **state)
{
    enum { EACH = 101 };
    struct world world;
    (void)state;

    world_open(&world, ROOMY);
    allocate(&world, BUFFER, SIZE);
    for (uint64_t site = 0; site < 2 * EACH; site++)
        touch(&world, launch(&world, site < EACH ? FREE : FREE_TOO), WRITES(site), BUFFER, 1);
    assert_int_equal(summary_of(&world).finding_count, RACE_MAX_FINDINGS);
    assert_int_equal(summary_of(&world).gaps.dropped_conflicts, EACH * EACH - RACE_MAX_FINDINGS);
    world_close(&world);
}

static void a_freed_allocation_waits_for_the_steps_that_knew_it(void **state)
{
    struct world world;
    (void)state;

    world_open(&world, ROOMY);
    allocate(&world, BUFFER, SIZE);
    touch(&world, launch(&world, FREE), WRITES(A), BUFFER, SIZE);

    struct race_step *slow = launch(&world, FREE_TOO);

    deallocate(&world, BUFFER);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < 4 * RACE_KEPT_FREED; i++) {
            allocate(&world, SCRATCH, SIZE);
            deallocate(&world, SCRATCH);
        }
        touch(&world, pass ? launch(&world, FREE_TOO) : slow, READS(B), BUFFER, 10);
        assert_int_equal(verdict(&world, A, B), RACE_UNORDERED);
        assert_int_equal(summary_of(&world).gaps.unallocated_bytes, pass ? 10 : 0);
    }
    assert_int_equal(summary_of(&world).history_bytes, 0);
    world_close(&world);
}

static void bad_allocations_name_their_fault(void **state)
{
    struct race_region overlapping = {.start = BUFFER - 1, .size = 2};
    struct race_region wrapping = {.start = UINT64_MAX, .size = 2};
    struct world world;
    struct error error;
    (void)state;

    world_open(&world, ROOMY);
    allocate(&world, BUFFER, SIZE);
    assert_int_equal(race_engine_allocate(world.engine, overlapping, &error), -EEXIST);
    assert_string_equal(error.text, "the allocation at 0xffff overlaps the live one at 0x10000");
    assert_int_equal(race_engine_allocate(world.engine, wrapping, NULL), -EINVAL);
    assert_int_equal(race_engine_allocate(world.engine, (struct race_region){0}, NULL), -EINVAL);
    assert_int_equal(race_engine_free(world.engine, BUFFER + 1, &error), -ENOENT);
    assert_string_equal(error.text, "no live allocation starts at 0x10001");
    deallocate(&world, BUFFER);
    assert_int_equal(race_engine_free(world.engine, BUFFER, NULL), -ENOENT);
    world_close(&world);
}

static void bad_graphs_name_their_fault(void **state)
{
    static const struct race_edge ring[] = {{0, 1}, {1, 2}, {2, 1}};
    struct race_graph *graph = NULL;
    struct error error;
    (void)state;

    assert_int_equal(race_graph_create(&graph, 3, ring, 3, &error), -EINVAL);
    assert_string_equal(error.text, "the graph's edges form a cycle");
    assert_int_equal(race_graph_create(&graph, 2, ring, 2, &error), -EINVAL);
    assert_string_equal(error.text, "edge 1 goes from node 1 to 2, of 2 nodes");
    assert_int_equal(race_graph_create(&graph, RACE_MAX_GRAPH_NODES + 1, NULL, 0, NULL), -E2BIG);
    assert_null(graph);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_times_the_rounds_need_no_more_memory),
        cmocka_unit_test(scattered_pieces_are_forgotten_once_rewritten),
        cmocka_unit_test(past_the_budget_accesses_are_judged_but_not_kept),
        cmocka_unit_test(too_much_unordered_work_is_refused_until_it_is_awaited),
        cmocka_unit_test(unordered_work_that_left_no_accesses_holds_no_chain),
        cmocka_unit_test(findings_past_the_limit_are_counted),
        cmocka_unit_test(a_freed_allocation_waits_for_the_steps_that_knew_it),
        cmocka_unit_test(bad_allocations_name_their_fault),
        cmocka_unit_test(bad_graphs_name_their_fault),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
