#include "support/test.h"

#include <string.h>

#include "base/util.h"
#include "race/bytes.h"

enum { BLOCKS = 48, SPAN = BLOCKS * RACE_BLOCK_BYTES };

struct twin {
    struct race_bytes set;
    bool has[SPAN];
};

static void assert_alike(const struct twin *twin)
{
    bool has[SPAN] = {0};
    uint64_t count = 0;

    vec_for_each (run, &twin->set.runs) {
        assert_true(run->mask && run->first < run->end && run->end <= BLOCKS);
        if (run > twin->set.runs.items)
            assert_true(run[-1].end + (run[-1].mask == run->mask) <= run->first);
        for (uint64_t at = run->first * RACE_BLOCK_BYTES; at < run->end * RACE_BLOCK_BYTES; at++)
            count += has[at] = run->mask >> at % RACE_BLOCK_BYTES & 1;
    }
    assert_memory_equal(has, twin->has, SPAN);
    assert_int_equal(race_bytes_count(&twin->set), count);
}

static void draw_box(struct twin *twin, uint64_t *seed)
{
    struct race_box box = {random_below(seed, 500), random_below(seed, 150),
                           random_below(seed, 7),   random_below(seed, 200),
                           random_below(seed, 4),   random_below(seed, 600)};

    assert_int_equal(race_bytes_from_box(&twin->set, box, NULL), 0);
    for (uint64_t slice = 0; slice < box.slices; slice++)
        for (uint64_t row = 0; row < box.rows; row++)
            memset(twin->has + box.start + slice * box.slice_pitch + row * box.row_pitch, 1,
                   box.width);
}

static void draw_runs(struct twin *twin, uint64_t *seed)
{
    struct race_run runs[40];
    size_t count = random_below(seed, ARRAY_COUNT(runs));

    for (size_t i = 0; i < count; i++) {
        uint64_t first = random_below(seed, BLOCKS - 3), end = first + random_below(seed, 4);
        uint64_t masks[] = {0, UINT64_MAX, 0x5555555555555555, 0xaaaaaaaaaaaaaaaa,
                            UINT64_C(1) << random_below(seed, 64)};

        runs[i] = (struct race_run){first, end, masks[random_below(seed, ARRAY_COUNT(masks))]};
        for (uint64_t at = first * RACE_BLOCK_BYTES; at < end * RACE_BLOCK_BYTES; at++)
            twin->has[at] |= runs[i].mask >> at % RACE_BLOCK_BYTES & 1;
    }
    assert_int_equal(race_bytes_from_runs(&twin->set, runs, count, NULL), 0);
}

static void draw(struct twin *twin, uint64_t *seed)
{
    memset(twin->has, 0, SPAN);
    (random_below(seed, 2) ? draw_box : draw_runs)(twin, seed);
    assert_alike(twin);
}

static void assert_searches(const struct twin *a, const struct twin *b, uint64_t from)
{
    uint64_t shared = 0, next = from, found = SPAN;

    while (shared < SPAN && !(a->has[shared] && b->has[shared]))
        shared++;
    assert_int_equal(race_bytes_meet(&a->set, &b->set, &found), shared < SPAN);
    assert_int_equal(found, shared);

    while (next < SPAN && !a->has[next])
        next++;
    found = SPAN;
    assert_int_equal(race_bytes_next(&a->set, from, &found), next < SPAN);
    assert_int_equal(found, next);
}

static void sets_agree_with_arrays_of_flags(void **state)
{
    struct twin a = {0}, b = {0}, result = {0};
    uint64_t seed = 1;
    (void)state;

    for (int round = 0; round < 2000; round++) {
        uint64_t start = random_below(&seed, SPAN), end = random_below(&seed, SPAN);

        draw(&a, &seed);
        draw(&b, &seed);
        assert_searches(&a, &b, start);

        assert_int_equal(race_bytes_unite(&result.set, &a.set, &b.set), 0);
        for (size_t at = 0; at < SPAN; at++)
            result.has[at] = a.has[at] || b.has[at];
        assert_alike(&result);

        assert_int_equal(race_bytes_clip(&result.set, &a.set, start, end), 0);
        for (size_t at = 0; at < SPAN; at++)
            result.has[at] = a.has[at] && start <= at && at < end;
        assert_alike(&result);

        assert_int_equal(race_bytes_subtract(&a.set, &a.set, &b.set), 0);
        for (size_t at = 0; at < SPAN; at++)
            a.has[at] &= !b.has[at];
        assert_alike(&a);
    }
    race_bytes_free(&a.set);
    race_bytes_free(&b.set);
    race_bytes_free(&result.set);
}

static void regular_shapes_stay_small(void **state)
{
    struct race_box dense = {5, 4096, UINT64_C(1) << 30, 4096, 16, UINT64_C(1) << 42};
    struct race_box column = {64, 4, 1 << 14, 16, 1, 0};
    struct race_bytes bytes = {0};
    (void)state;

    assert_int_equal(race_bytes_from_box(&bytes, dense, NULL), 0);
    assert_int_equal(bytes.runs.count, 3);
    assert_int_equal(race_bytes_count(&bytes), UINT64_C(1) << 46);

    assert_int_equal(race_bytes_from_box(&bytes, column, NULL), 0);
    assert_int_equal(bytes.runs.count, 1);
    assert_int_equal(race_bytes_count(&bytes), 4 << 14);
    race_bytes_free(&bytes);
}

static void bad_shapes_are_refused_and_leave_the_set(void **state)
{
    static const struct race_box too_far[] = {{RACE_ADDRESS_LIMIT - 1, 2, 1, 0, 1, 0},
                                              {UINT64_MAX, 2, 1, 0, 1, 0},
                                              {0, 1, 3, RACE_ADDRESS_LIMIT, 1, 0},
                                              {0, 1, UINT64_MAX, UINT64_MAX, 9, UINT64_MAX}};
    struct race_box last_byte = {RACE_ADDRESS_LIMIT - 1, 1, 1, 0, 1, 0};
    struct race_box many_rows = {0, 1, RACE_MAX_BOX_ROWS / 2 + 1, 2, 2, 1 << 30};
    struct race_bytes bytes = {0};
    struct error error;
    uint64_t address = 0;
    (void)state;

    assert_int_equal(race_bytes_from_box(&bytes, last_byte, NULL), 0);
    for (size_t i = 0; i < ARRAY_COUNT(too_far); i++) {
        assert_int_equal(race_bytes_from_box(&bytes, too_far[i], &error), -EINVAL);
        assert_non_null(strstr(error.text, "past the address 2^63"));
    }
    assert_int_equal(race_bytes_from_box(&bytes, many_rows, &error), -E2BIG);
    assert_string_equal(error.text, "the box at 0x0 has more than 4194304 separate rows");
    assert_int_equal(race_bytes_from_runs(&bytes, &(struct race_run){2, 1, 1}, 1, &error), -EINVAL);
    assert_string_equal(error.text, "run 0 ends before it starts");
    assert_int_equal(race_bytes_from_runs(&bytes, &(struct race_run){0, UINT64_MAX, 1}, 1, NULL),
                     -EINVAL);

    assert_true(race_bytes_next(&bytes, 0, &address));
    assert_int_equal(address, last_byte.start);
    race_bytes_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sets_agree_with_arrays_of_flags),
        cmocka_unit_test(regular_shapes_stay_small),
        cmocka_unit_test(bad_shapes_are_refused_and_leave_the_set),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
