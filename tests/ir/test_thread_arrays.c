/* Which value of an array per thread a thread gets, in launches too large to run whole. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "bpf/asm.h"
#include "conformance/trial.h"
#include "exec/thread.h"
#include "ir/interpret.h"

enum { THREADS = 5000, KEYS = 2 };

static const char mark_key_1[] = "stw [r10-4], 1\nldmap r1, 0\nmov r2, r10\nadd r2, -4\ncall 1\n"
                                 "jeq r0, 0, exit\nstb [r0], 1\nexit\n";

/* Mostly at or next to a power of two, where products wrap to small numbers. */
static uint32_t awkward_below(uint64_t *seed, uint32_t limit)
{
    if (random_below(seed, 2))
        return random_below(seed, min_u64(limit, 2));
    return ((UINT64_C(1) << random_below(seed, 32)) - random_below(seed, 2)) % limit;
}

static struct warp choose_warp(uint64_t *seed, struct launch *launch)
{
    static const uint32_t blocks[][3] = {{1024, 1, 1}, {1000, 1, 1}, {3, 1, 1}, {4, 4, 4},
                                         {7, 5, 3},    {1, 512, 2},  {2, 8, 64}};
    static const uint32_t largest_grid[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    struct warp warp = {.launch = launch};

    memcpy(launch->block, blocks[random_below(seed, ARRAY_COUNT(blocks))], sizeof launch->block);
    for (unsigned axis = 0; axis < 3; axis++) {
        launch->grid[axis] = 1 + awkward_below(seed, largest_grid[axis]);
        warp.block[axis] = awkward_below(seed, launch->grid[axis]);
    }
    /* The block in which x passes 2^32. */
    if (launch->block[0] > 2 && !random_below(seed, 8)) {
        launch->grid[0] = INT32_MAX;
        warp.block[0] = UINT32_MAX / launch->block[0];
    }
    uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2];
    warp.index = random_below(seed, (threads + WARP_LANES - 1) / WARP_LANES);
    warp.lanes = (UINT64_C(1) << min_u64(threads - warp.index * WARP_LANES, WARP_LANES)) - 1;
    return warp;
}

/* Returns how many lanes are past the count. */
static unsigned mark_expected(const struct warp *warp, uint8_t *values)
{
    const uint32_t *size = warp->launch->block, *grid = warp->launch->grid;
    double width = (double)grid[0] * size[0], height = (double)grid[1] * size[1], at[3];
    unsigned missed = 0;

    for (unsigned lane = 0; lane < WARP_LANES && warp->lanes >> lane & 1; lane++) {
        for (unsigned axis = 0; axis < 3; axis++)
            at[axis] = (double)warp->block[axis] * size[axis] + warp_thread_index(warp, lane, axis);
        double number = at[2] * width * height + at[1] * width + at[0];

        if (number < THREADS)
            values[THREADS + (size_t)number] = 1;
        else
            missed++;
    }
    return missed;
}

static void check_values(const struct map_set *maps, const uint8_t *values, const uint8_t *expected,
                         uint64_t missed)
{
    struct map_losses losses;

    memcpy(&losses, values + map_set_find_own(maps, ROLE_LOSSES)->layout.offset, sizeof losses);
    assert_memory_equal(values + maps->maps[0].layout.offset, expected, KEYS * THREADS);
    assert_int_equal(losses.counts[LOSS_NO_THREAD], missed);
    assert_int_equal(losses.counts[LOSS_FULL], 0);
}

static void numbers_never_wrap(void **state)
{
    struct arena arena = {0};
    struct map maps[MAX_MAPS] = {{.type = MAP_GPU_THREAD_ARRAY,
                                  .key_size = 4,
                                  .value_size = 1,
                                  .max_entries = KEYS,
                                  .thread_count = THREADS}};
    struct trial trial = {&arena, .maps = {.maps = maps, .count = 1}};
    struct thread_runner runner = {.maps = &trial.maps, .step_limit = 100};
    struct ir_program program;
    struct error error;
    uint64_t seed = 1, served = 0;

    (void)state;
    if (ebpf_assemble(&arena, "probe", mark_key_1, &trial.probe.program, &error) ||
        trial_verify(&trial, &error) ||
        ebpf_code_decode(&arena, &trial.probe.program, &runner.code, &error) ||
        ir_compile(&trial.verdict.program, &trial.maps, &(struct ir_options){0}, &program, &error))
        fail_msg("%s", error.text);
    for (unsigned round = 0; round < 2000; round++) {
        struct warp warp = choose_warp(&seed, &trial.launch);
        uint8_t expected[KEYS * THREADS] = {0},
                                *image = calloc(1, map_set_image_bytes(&trial.maps));
        unsigned missed = mark_expected(&warp, expected);
        struct ebpf_state last;

        served += __builtin_popcount(warp.lanes) > (int)missed;
        assert_int_equal(ir_interpret(&program, &warp, &trial.maps, image, NULL), 0);
        map_set_fold_copies(&trial.maps, image, image);
        check_values(&trial.maps, image, expected, missed);

        runner.values = memset(image, 0, trial.maps.primary_bytes);
        for (int lane = 0; lane < __builtin_popcount(warp.lanes); lane++)
            assert_int_equal(thread_run(&runner, &warp, lane, &last, NULL), 0);
        check_values(&trial.maps, image, expected, missed);
        free(image);
    }
    assert_in_range(served, 200, 1800);
    ir_program_free(&program);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_never_wrap)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
