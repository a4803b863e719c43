/* The helpers over a warp: on the reference, on the IR and as machine code. */
#include "variants/fixture.h"

#include "sass/emulated.h"
#include "variants/lane.h"

enum { WARP_BYTES = WARP_LANES * sizeof(struct lane) };

static void run_on(struct exec_runner runner, const char *name, struct lane *lanes)
{
    const struct loaded_probe *probe = loaded_probe(&set, name);
    struct exec_job job = {&probe->probe, &probe->program, &set.maps,
                           .launch = {.grid = {1, 1, 1}, .block = {WARP_LANES, 1, 1}},
                           .verified = &probe->verdict.program};
    uint8_t *values = calloc(set.maps.primary_bytes, 1);
    struct error error;

    memcpy(values_of(values, "lanes"), lanes, WARP_BYTES);
    if (runner.run(runner.context, &job, values, &error))
        fail_msg("%s: %s", name, error.text);
    memcpy(lanes, values_of(values, "lanes"), WARP_BYTES);
    free(values);
}

/* Leaves the answers that all back ends give. */
static void run_everywhere(const char *name, struct lane *lanes)
{
    struct lane results[EXEC_SASS][WARP_LANES];
    struct executor *executor;

    for (enum exec_backend backend = EXEC_INTERP; backend <= EXEC_IR; backend++) {
        memcpy(results[backend], lanes, WARP_BYTES);
        assert_int_equal(executor_new(backend, &executor, NULL), 0);
        run_on(executor_runner(executor), name, results[backend]);
        executor_free(executor);
    }
    run_on(emulated_runner(&(struct emulated){.register_budget = 24}), name, lanes);
    assert_memory_equal(results[EXEC_INTERP], results[EXEC_IR], WARP_BYTES);
    assert_memory_equal(results[EXEC_INTERP], lanes, WARP_BYTES);
}

static void answers_are_over_the_lanes_at_the_call(void **state)
{
    static const uint64_t expected[ANSWERS] = {
        [BALLOT] = 1 << 5 | 1u << 31, [ADD] = 0x200000112, [MIN] = 3,
        [MAX] = 0x1ffffffff,          [AND] = 0,           [OR] = 0x1ffffffff,
        [XOR] = 0x1fffffeec,          [SECTORS] = 3};
    struct lane lanes[WARP_LANES] = {[0] = {.number = 0x100},
                                     [2] = {3, 4, .path = 1},
                                     [5] = {0x110, 4, .path = 1},
                                     [31] = {0x1ffffffff, 4, .path = 1}};

    (void)state;
    run_everywhere("wide", lanes);
    assert_memory_equal(lanes[5].answers, expected, sizeof expected);
    assert_memory_equal(lanes[31].answers, expected, sizeof expected);
    assert_true(lanes[2].answers[LEADER] && !lanes[0].answers[LEADER]);
}

static void a_shuffle_gives_0_for_a_lane_that_is_absent(void **state)
{
    struct lane lanes[WARP_LANES] = {[0] = {.number = 7},
                                     [1] = {0x500000008, 4, .path = 2 * 31 + 1},
                                     [2] = {9, 4, .path = 2 * 0 + 1},
                                     [3] = {10, 4, .path = 2 * 33 + 1},
                                     [31] = {11, 4, .path = 2 * 1 + 1}};

    (void)state;
    run_everywhere("wide", lanes);
    assert_int_equal(lanes[1].answers[SHUFFLE], 11);
    assert_int_equal(lanes[2].answers[SHUFFLE], 0);
    assert_int_equal(lanes[3].answers[SHUFFLE], 0);
    assert_int_equal(lanes[31].answers[SHUFFLE], 8);
}

/* Its branch holds a loop, in which each lane of the branch must still get its turn. */
static void a_rare_branch_changes_no_answer(void **state)
{
    uint64_t seed = 2;

    (void)state;
    for (unsigned round = 0; round < 30; round++) {
        uint32_t takers = round % 3 ? random_lanes(&seed) : 0;
        struct lane lanes[WARP_LANES];

        for (unsigned n = 0; n < WARP_LANES; n++)
            lanes[n] = (struct lane){n, .path = takers >> n & 1 ? random_next(&seed) | 1 : 0};
        run_everywhere("rare", lanes);
        for (unsigned n = 0; n < WARP_LANES; n++)
            assert_int_equal(lanes[n].answers[MIN], takers >> n & 1 ? 0 : n);
    }
}

static void known_strides_have_known_costs(void **state)
{
    /* Lane n is at (n / sharing % period) * stride. */
    static const struct {
        uint32_t size, stride, sharing, period, lanes, sectors, conflicts;
    } cases[] = {
        {4, 4, 1, 32, UINT32_MAX, 4, 0},     {4, 0, 1, 32, UINT32_MAX, 1, 0},
        {1, 1, 1, 32, UINT32_MAX, 1, 0},     {4, 8, 1, 32, UINT32_MAX, 8, 1},
        {4, 128, 1, 32, UINT32_MAX, 32, 31}, {4, 132, 1, 32, UINT32_MAX, 32, 0},
        {4, 128, 8, 32, UINT32_MAX, 4, 3},   {2, 128, 1, 32, 0x80010001, 3, 2},
        {8, 8, 1, 32, UINT32_MAX, 8, 0},     {8, 16, 1, 32, UINT32_MAX, 16, 2},
        {8, 128, 1, 32, UINT32_MAX, 32, 30}, {8, 128, 2, 32, UINT32_MAX, 16, 15},
        {16, 16, 1, 32, UINT32_MAX, 16, 0},  {16, 0, 1, 32, UINT32_MAX, 1, 0},
        {16, 32, 1, 32, UINT32_MAX, 32, 4},  {16, 128, 1, 32, UINT32_MAX, 32, 28},
        {16, 128, 1, 8, UINT32_MAX, 8, 28},  {16, 128, 1, 32, 0xff, 8, 7},
        {16, 128, 8, 32, UINT32_MAX, 4, 2},  {16, 144, 1, 32, UINT32_MAX, 32, 0},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct lane lanes[WARP_LANES];

        for (uint64_t n = 0; n < WARP_LANES; n++)
            lanes[n] =
                (struct lane){1024 + n / cases[i].sharing % cases[i].period * cases[i].stride,
                              cases[i].size, SITE_READ, .path = cases[i].lanes >> n & 1};
        run_everywhere("wide", lanes);
        if (lanes[0].answers[SECTORS] != cases[i].sectors ||
            lanes[0].answers[CONFLICTS] != cases[i].conflicts)
            fail_msg("case %zu: %llu sectors, %llu conflicts", i, lanes[0].answers[SECTORS],
                     lanes[0].answers[CONFLICTS]);
    }
}

/* Reads by pairs take half the passes, so the two halves of this warp meet in one bank. */
static void only_reads_are_served_in_pairs(void **state)
{
    (void)state;
    for (unsigned access = SITE_READ; access <= SITE_UPDATE; access++) {
        struct lane lanes[WARP_LANES];

        for (uint64_t n = 0; n < WARP_LANES; n++)
            lanes[n] = (struct lane){n / 16 * 128, 8, access, .path = 1};
        run_everywhere("wide", lanes);
        assert_int_equal(lanes[0].answers[CONFLICTS], access == SITE_READ);
    }
}

static void back_ends_agree_on_random_lanes(void **state)
{
    static const char *const probes[] = {"wide", "narrow", "wide", "rounds", "wide", "constant"};
    static const uint64_t masks[] = {UINT64_MAX, 0xff, 0x7f0, 0x1000001a0, 0x380};
    uint64_t seed = 1;

    (void)state;
    for (unsigned round = 0; round < 180; round++) {
        uint64_t mask = masks[random_below(&seed, ARRAY_COUNT(masks))];
        uint32_t present = random_lanes(&seed), size = 2 << random_below(&seed, 5);
        unsigned partner = random_below(&seed, 3), access = 1 + random_below(&seed, 2);
        struct lane lanes[WARP_LANES];

        for (unsigned n = 0; n < WARP_LANES; n++)
            lanes[n] =
                (struct lane){n & partner ? lanes[n ^ partner].number : random_next(&seed) & mask,
                              size, access, .path = present >> n & 1 ? random_next(&seed) : 0};
        run_everywhere(probes[round % ARRAY_COUNT(probes)], lanes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(answers_are_over_the_lanes_at_the_call),
        cmocka_unit_test(a_shuffle_gives_0_for_a_lane_that_is_absent),
        cmocka_unit_test(a_rare_branch_changes_no_answer),
        cmocka_unit_test(known_strides_have_known_costs),
        cmocka_unit_test(only_reads_are_served_in_pairs),
        cmocka_unit_test(back_ends_agree_on_random_lanes),
    };
    int status = fixture_load(SOURCE_DIR "/tests/variants/warp_helpers.bpf.c");

    if (!status)
        status = cmocka_run_group_tests(tests, NULL, NULL);
    probe_set_free(&set);
    return status;
}
