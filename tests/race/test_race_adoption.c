/* Allocations whose beginning or end the caller did not see, and frees that fail. */
#include "world.h"

enum { BUFFER = 0x10000, SIZE = 4096, A = 1, B, C };

static int open_world(void **state)
{
    static struct world world;

    world_open(&world, ROOMY);
    *state = &world;
    return 0;
}

static int close_world(void **state)
{
    world_close(*state);
    return 0;
}

static void adopt(struct world *world, uint64_t size)
{
    struct race_region region = {.start = BUFFER, .size = size, .tag = 7};

    assert_int_equal(race_engine_adopt(world->engine, region, NULL), 0);
}

static void open_steps_count_an_adopted_allocation_as_theirs(void **state)
{
    struct world *world = *state;
    struct race_step *first = launch(world, FREE), *second = launch(world, FREE_TOO);

    assert_int_equal(race_engine_find(world->engine, first, BUFFER).region.size, 0);
    adopt(world, SIZE);
    assert_int_equal(race_engine_find(world->engine, first, BUFFER).end, BUFFER + SIZE);
    touch(world, first, WRITES(A), BUFFER, 8);
    touch(world, second, READS(B), BUFFER, 8);
    assert_int_equal(verdict(world, A, B), RACE_UNORDERED);
    assert_int_equal(race_engine_summary(world->engine).gaps.unallocated_bytes, 0);
}

static void adoption_leaves_a_step_the_allocation_that_it_knew(void **state)
{
    struct world *world = *state;

    allocate(world, BUFFER, SIZE);
    struct race_step *early = launch(world, FREE);

    deallocate(world, BUFFER);
    struct race_step *late = launch(world, FREE_TOO);

    assert_false(race_engine_find(world->engine, early, BUFFER).was_freed);
    assert_true(race_engine_find(world->engine, late, BUFFER).was_freed);
    adopt(world, (uint64_t)2 * SIZE);
    assert_int_equal(race_engine_find(world->engine, early, BUFFER + SIZE).region.tag, 7);
    touch(world, early, WRITES(A), BUFFER, 8);
    touch(world, late, WRITES(B), BUFFER, 8);
    assert_int_equal(verdict(world, A, B), RACE_GUARANTEED);
}

static void a_revived_allocation_has_its_history(void **state)
{
    struct world *world = *state;

    allocate(world, BUFFER, SIZE);
    touch(world, launch(world, FREE), WRITES(A), BUFFER, 8);
    deallocate(world, BUFFER);
    assert_int_equal(race_engine_revive(world->engine, BUFFER, NULL), 0);
    assert_int_equal(race_engine_revive(world->engine, BUFFER, NULL), -ENOENT);

    struct race_step *step = launch(world, FREE_TOO);

    assert_false(race_engine_find(world->engine, step, BUFFER).was_freed);
    touch(world, step, WRITES(B), BUFFER, 8);
    assert_int_equal(verdict(world, A, B), RACE_UNORDERED);
    deallocate(world, BUFFER);
}

static void only_what_a_clock_follows_is_forgotten(void **state)
{
    struct world *world = *state;

    adopt(world, SIZE);
    touch(world, launch(world, FREE), WRITES(A), BUFFER, 8);
    touch(world, launch(world, FREE_TOO), WRITES(B), BUFFER + 8, 8);
    synchronise(world, WORKER, FREE);
    assert_false(race_engine_forget(world->engine, BUFFER, &world->threads[WORKER].clock));
    touch(world, launch(world, BLOCKING), WRITES(C), BUFFER, 16);
    assert_int_equal(verdict(world, A, C), RACE_GUARANTEED);
    assert_int_equal(verdict(world, B, C), RACE_UNORDERED);

    synchronise(world, WORKER, FREE_TOO);
    synchronise(world, WORKER, BLOCKING);
    assert_true(race_engine_forget(world->engine, BUFFER, &world->threads[WORKER].clock));
    assert_int_equal(race_engine_summary(world->engine).history_bytes, 0);
}

static void a_discarded_allocation_leaves_nothing(void **state)
{
    struct world *world = *state;

    adopt(world, SIZE);
    struct race_step *step = launch(world, FREE);

    report(world, step, WRITES(A), BUFFER, 8);
    race_engine_discard(world->engine, BUFFER);
    assert_int_equal(race_engine_summary(world->engine).history_bytes, 0);
    touch(world, step, WRITES(A), BUFFER, 8);
    assert_int_equal(race_engine_summary(world->engine).gaps.unallocated_bytes, 8);
}

#define IN_WORLD(test) cmocka_unit_test_setup_teardown(test, open_world, close_world)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_WORLD(open_steps_count_an_adopted_allocation_as_theirs),
        IN_WORLD(adoption_leaves_a_step_the_allocation_that_it_knew),
        IN_WORLD(a_revived_allocation_has_its_history),
        IN_WORLD(only_what_a_clock_follows_is_forgotten),
        IN_WORLD(a_discarded_allocation_leaves_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
