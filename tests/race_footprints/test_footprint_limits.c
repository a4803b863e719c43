/* What does not fit in the table or the ring is said, and leaves nothing behind. */
#include "race_footprints/patterns.h"

static void assert_only_its_own_bytes(const struct seen *seen, const struct touching *touching)
{
    struct race_bytes all = {0}, extra = {0};
    model_runs model = {0};

    vec_for_each (address, &touching->addresses)
        model_add(&model, *address, touching->size);
    assert_int_equal(race_bytes_from_runs(&all, model.items, model.count, NULL), 0);
    assert_int_equal(race_bytes_subtract(&extra, &seen->bytes[KEY_WRITES], &all), 0);
    assert_int_equal(extra.runs.count, 0);
    race_bytes_free(&all);
    vec_free(&model);
}

static void a_full_table_says_so_and_recovers(void **state)
{
    struct rig *rig = rig_new(FOOTPRINT_MIN_BYTES);
    struct touching large = make_range(1, 4, 100, 1 << 20), small = make_range(1, 4, 20, 1 << 20);

    (void)state;
    rig_touch(rig, &large);
    rig_collect(rig, large.mark);
    struct seen seen = rig_take(rig, large.mark);

    assert_true(seen.receipt.lost && !seen.receipt.dropped && !seen.receipt.strays);
    assert_int_equal(seen.receipt.records, rig->table.slot_count);
    assert_only_its_own_bytes(&seen, &large);
    assert_table_is_empty(rig);
    rig_touch(rig, &small);
    rig_collect(rig, small.mark);
    assert_exact(rig, &small);
    seen_free(&seen);
    vec_free(&large.addresses);
    rig_free(rig);
}

/* Every other word of a slot has a bit, so each slot sends 258 words. */
static void a_full_ring_drops_whole_slots_and_recovers(void **state)
{
    struct rig *rig = *state;
    uint64_t slots = rig->ring.capacity / FOOTPRINT_SLOT_WORDS + 8;
    struct touching large = make_range(7, 4, slots * FOOTPRINT_SLOT_WORDS / 2, 256);

    rig_touch(rig, &large);
    rig_collect(rig, large.mark);
    assert_true(footprint_ring_lags(&rig->ring));
    struct seen seen = rig_take(rig, large.mark);

    assert_false(footprint_ring_lags(&rig->ring));
    assert_true(seen.receipt.dropped >= 8 && !seen.receipt.lost);
    assert_only_its_own_bytes(&seen, &large);
    assert_table_is_empty(rig);
    large.addresses.count /= 2;
    rig_touch(rig, &large);
    rig_collect(rig, large.mark);
    assert_exact(rig, &large);
    seen_free(&seen);
}

static void accesses_that_nobody_collects_take_no_slot(void **state)
{
    static const uint32_t marks[] = {0, MARK_FOREIGN};
    struct rig *rig = *state;
    struct touching touching = make_range(0, 4, 64, 4);

    for (size_t i = 0; i < ARRAY_COUNT(marks); i++) {
        touching.mark = marks[i];
        rig_touch(rig, &touching);
        rig_collect(rig, mark_of(5));
        struct seen seen = rig_take(rig, mark_of(5));

        assert_true(seen.receipt.strays && !seen.receipt.lost && !seen.receipt.records);
        assert_table_is_empty(rig);
    }
    touching.mark = mark_of(5);
    touching.addresses.items[9] += UINT64_C(1) << FOOTPRINT_ADDRESS_BITS;
    rig_touch(rig, &touching);
    rig_collect(rig, touching.mark);
    struct seen seen = rig_take(rig, touching.mark);

    assert_true(seen.receipt.lost);
    assert_int_equal(race_bytes_count(&seen.bytes[KEY_WRITES]), 63 * 4);
    assert_table_is_empty(rig);
    seen_free(&seen);
    vec_free(&touching.addresses);
}

static void a_table_of_the_wrong_size_is_refused(void **state)
{
    struct rig *rig = *state;
    struct error error;

    assert_fails(footprint_size_table(&rig->set, FOOTPRINT_MIN_BYTES - 1, &error), &error,
                 "64 KiB");
    assert_fails(footprint_size_table(&rig->set, FOOTPRINT_MAX_BYTES + 1, &error), &error,
                 "960 MiB");
    assert_fails(footprint_size_table(&(struct probe_set){0}, 1 << 20, &error), &error,
                 "not from this build");
}

static void the_largest_table_has_no_image_on_the_host(void **state)
{
    struct rig *rig = rig_new(FOOTPRINT_MAX_BYTES);
    uint64_t seed = 4;

    (void)state;
    assert_in_range(rig->set.maps.total_bytes, 1, 4096);
    struct touching touching = make_touching(1, &seed);

    rig_touch(rig, &touching);
    rig_collect(rig, touching.mark);
    assert_exact(rig, &touching);
    rig_free(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_table_says_so_and_recovers),
        cmocka_unit_test(a_full_ring_drops_whole_slots_and_recovers),
        cmocka_unit_test(accesses_that_nobody_collects_take_no_slot),
        cmocka_unit_test(a_table_of_the_wrong_size_is_refused),
        cmocka_unit_test(the_largest_table_has_no_image_on_the_host),
    };

    return cmocka_run_group_tests(tests, rig_set_up, rig_tear_down);
}
