/* The fit, against a simulated GPU whose true offset is known. */
#include <stdlib.h>

#include "base/util.h"
#include "driver/clock.h"
#include "host/clock_fit.h"
#include "support/test.h"

enum { WIDTH_NS = 800, LIMIT_NS = 5000, NOTICEABLE_NS = 300 };

struct world {
    uint64_t seed, now, timer;
    double drift; /* of the timer */
    struct clock_fit fit;
    uint64_t steer_due, worst;
};

static void advance(struct world *world, uint64_t ns)
{
    world->now += ns;
    world->timer += ns + (uint64_t)(int64_t)((double)ns * world->drift);
}

static void add_sample(struct world *world, uint64_t width)
{
    uint64_t noise = random_below(&world->seed, 2 * width - 200) - (width - 100);

    clock_fit_add(&world->fit,
                  (struct clock_sample){world->timer, world->now - world->timer + noise, width});
}

static struct world world_new(uint64_t seed, double drift)
{
    struct world world = {seed, .now = random_next(&seed) >> 12, random_next(&seed) >> 2, drift};

    add_sample(&world, WIDTH_NS);
    advance(&world, 10 * NS_PER_MS);
    add_sample(&world, WIDTH_NS);
    clock_fit_restart(&world.fit);
    world.steer_due = UINT64_MAX;
    return world;
}

static uint64_t gpu_time(const struct world *world)
{
    return clock_convert(&world->fit.published, world->timer);
}

static uint64_t true_error(const struct world *world)
{
    return llabs((int64_t)(gpu_time(world) - world->now));
}

/* Tends the clock whenever that is due. Time never goes back. */
static void live(struct world *world, unsigned calibrations, bool is_steady)
{
    while (calibrations--) {
        uint64_t due = min_u64(clock_fit_next_sample(&world->fit), world->steer_due);

        advance(world, max_u64(due, world->now + NS_PER_MS) - world->now);
        world->worst = max_u64(world->worst, true_error(world));
        if (is_steady)
            assert_in_range(true_error(world), 0, clock_fit_error(&world->fit, world->now));

        uint64_t before = gpu_time(world);
        add_sample(world, WIDTH_NS);
        world->steer_due = clock_fit_steer(&world->fit, world->now);
        assert_true(gpu_time(world) + NOTICEABLE_NS >= before);
    }
}

static void any_steady_drift_is_followed_within_the_stated_error(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed <= 200; seed++) {
        struct world world = world_new(seed, ((double)seed - 100) * 5e-6);

        live(&world, 100, true);
        assert_in_range(world.worst, 0, LIMIT_NS);
        assert_true(llabs((int64_t)((world.fit.slope + world.drift) * 1e9)) < 2000);
    }
}

static void a_busy_gpu_lets_the_stated_error_grow(void **state)
{
    struct world world = world_new(1, 40e-6);

    (void)state;
    advance(&world, 10 * NS_PER_SECOND);
    assert_in_range(true_error(&world), LIMIT_NS, clock_fit_error(&world.fit, world.now));
    live(&world, 30, true);
    assert_in_range(true_error(&world), 0, LIMIT_NS);
}

static void a_change_of_drift_is_caught_up_with_either_way(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        struct world world = world_new(2, 0);

        live(&world, 30, true);
        world.drift = sign * 400e-6;
        live(&world, 20, false);
        world.worst = 0;
        live(&world, 20, true);
        assert_in_range(world.worst, 0, LIMIT_NS);
    }
}

static void a_timer_that_was_set_is_followed_at_once(void **state)
{
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        struct world world = world_new(3, 20e-6);

        live(&world, 30, true);
        world.timer += sign * NS_PER_SECOND * 60;
        add_sample(&world, WIDTH_NS);
        clock_fit_steer(&world.fit, world.now);
        assert_in_range(true_error(&world), 0, LIMIT_NS);
        live(&world, 30, true);
    }
}

static void a_poor_sample_changes_nothing(void **state)
{
    struct world world = world_new(4, 20e-6);

    (void)state;
    live(&world, 30, true);
    advance(&world, 100 * NS_PER_MS);
    add_sample(&world, NS_PER_MS);
    assert_in_range(clock_fit_error(&world.fit, world.now), true_error(&world), LIMIT_NS);
}

static void the_line_lasts_for_months(void **state)
{
    struct world world = world_new(5, -200e-6);

    (void)state;
    advance(&world, NS_PER_SECOND * 3600 * 24 * 190);
    add_sample(&world, WIDTH_NS);
    clock_fit_steer(&world.fit, world.now);
    live(&world, 30, true);
    assert_in_range(true_error(&world), 0, LIMIT_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_steady_drift_is_followed_within_the_stated_error),
        cmocka_unit_test(a_busy_gpu_lets_the_stated_error_grow),
        cmocka_unit_test(a_change_of_drift_is_caught_up_with_either_way),
        cmocka_unit_test(a_timer_that_was_set_is_followed_at_once),
        cmocka_unit_test(a_poor_sample_changes_nothing),
        cmocka_unit_test(the_line_lasts_for_months),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
