/* The probe and the collector as machine code, against a list of every access. */
#include <pthread.h>

#include "race_footprints/rig.h"

#define REGION UINT64_C(0x7f3affff0000) /* near the end of a 32-bit range */

enum pattern { DENSE, STRIDED, BACKWARD, SHARED, ROWS, SCATTERED, FAR_APART, PATTERNS };

static uint32_t mark_of(uint32_t tag)
{
    return tag << KEY_TAG_SHIFT;
}

static uint64_t element_of(enum pattern pattern, uint64_t i, uint64_t step, uint64_t *seed)
{
    switch (pattern) {
    case DENSE:
        return i;
    case STRIDED:
        return i * step;
    case BACKWARD:
        return 100000 - i;
    case SHARED:
        return i / step;
    case ROWS:
        return i / step * 8191 + i % step;
    case SCATTERED:
        return random_below(seed, step * 1000);
    default: /* neighbours in all but one high bit */
        return i + (random_below(seed, 2) << (27 + step % 8));
    }
}

static struct touching make_touching(uint32_t tag, uint64_t *seed)
{
    struct touching touching = {mark_of(tag), 1 << random_below(seed, 5),
                                .blocks = 1 + random_below(seed, 3),
                                .threads = 1 + random_below(seed, 96)};
    bool has_atomics = touching.size == 4 || touching.size == 8;
    enum pattern pattern = random_below(seed, PATTERNS);
    uint64_t step = 1 + random_below(seed, 40), absent = random_below(seed, 3);
    uint64_t first = REGION / touching.size + random_below(seed, 20000);

    touching.how = random_below(seed, has_atomics ? TOUCHES : TOUCH_BLOCK_ATOMIC);
    if (random_below(seed, 2))
        touching.threads = 64;
    for (uint64_t i = 0, count = 1 + random_below(seed, 600); i < count; i++) {
        uint64_t address = (first + element_of(pattern, i, step, seed)) * touching.size;

        assert_true(vec_push(&touching.addresses, random_below(seed, 4) < absent ? 0 : address));
    }
    return touching;
}

static void assert_exact(struct rig *rig, struct touching *touching)
{
    static const unsigned kinds[TOUCHES] = {0,
                                            KEY_WRITES,
                                            KEY_WRITES,
                                            KEY_WRITES + RACE_BLOCK_SCOPE,
                                            KEY_WRITES + RACE_DEVICE_SCOPE,
                                            KEY_WRITES + RACE_SYSTEM_SCOPE,
                                            RACE_SYSTEM_SCOPE};
    struct seen seen = rig_take(rig, touching->mark);
    model_runs model[RIG_KINDS] = {0};

    assert_false(seen.status || seen.receipt.lost || seen.receipt.dropped || seen.receipt.strays);
    model_add(&model[0], RIG_LIST_ADDRESS, touching->addresses.count * sizeof(uint64_t));
    vec_for_each (address, &touching->addresses)
        model_add(&model[kinds[touching->how]], *address, *address ? touching->size : 0);
    for (unsigned kind = 0; kind < RIG_KINDS; kind++) {
        assert_bytes_are(&seen.bytes[kind], &model[kind]);
        vec_free(&model[kind]);
    }
    seen_free(&seen);
    vec_free(&touching->addresses);
}

static void try_patterns(struct rig *rig, unsigned rounds)
{
    uint64_t seed = 1;

    for (unsigned round = 0; round < rounds; round++) {
        struct touching touching = make_touching(1 + random_below(&seed, FOOTPRINT_TAGS - 1), &seed);

        rig_touch(rig, &touching);
        rig_collect(rig, touching.mark);
        assert_exact(rig, &touching);
    }
    assert_table_is_empty(rig);
}

static void seeded_patterns_are_exact(void **state)
{
    try_patterns(*state, 150);
}

/* As the last sites of a very large cubin have it. */
static void a_called_probe_is_as_exact(void **state)
{
    const struct rig *copied = *state;

    setenv("WARPBEE_SITES", "call", 1);
    struct rig *rig = rig_new(1 << 20);

    unsetenv("WARPBEE_SITES");
    assert_true(rig->image.cubin.size < copied->image.cubin.size);
    try_patterns(rig, 30);
    rig_free(rig);
}

static struct touching make_range(uint32_t tag, unsigned size, uint64_t count, uint64_t stride)
{
    struct touching touching = {mark_of(tag), size, TOUCH_WRITE, .blocks = 2, .threads = 64};

    for (uint64_t i = 0; i < count; i++)
        assert_true(vec_push(&touching.addresses, REGION + i * stride));
    return touching;
}

/* Two for the list and the range, each with a key, a head and one change. */
static void a_full_chunk_costs_three_words_and_a_warp_one_atomic(void **state)
{
    struct rig *rig = *state;
    struct touching touching = make_range(1, 4, 1 << FOOTPRINT_CHUNK_BITS, 4);
    uint64_t warp_accesses = 2 * touching.addresses.count / 32, claims = 2;

    assert_int_equal(rig_touch(rig, &touching).atomics, warp_accesses + claims);
    rig_collect(rig, touching.mark);
    rig_drain(rig);
    assert_int_equal(rig->records[1].count, 2 * 3);
    assert_exact(rig, &touching);

    touching = make_range(1, 4, 1 << FOOTPRINT_CHUNK_BITS, 0);
    assert_int_equal(rig_touch(rig, &touching).atomics, warp_accesses + claims);
    rig_collect(rig, touching.mark);
    assert_exact(rig, &touching);
}

static void launches_in_flight_together_stay_apart(void **state)
{
    struct rig *rig = *state;
    struct touching touchings[4] = {0};
    uint64_t seed = 2;

    for (unsigned round = 0; round < 60; round++) {
        struct touching *touching = &touchings[random_below(&seed, ARRAY_COUNT(touchings))];

        /* Slots have been freed since its first half, so its keys may now be in two. */
        if (touching->mark) {
            rig_touch(rig, touching);
            rig_collect(rig, touching->mark);
            assert_exact(rig, touching);
        }
        *touching = make_touching(1 + round, &seed);
        struct touching half = *touching;

        half.addresses.count /= 2;
        rig_touch(rig, &half);
    }
    for (size_t i = 0; i < ARRAY_COUNT(touchings); i++) {
        rig_touch(rig, &touchings[i]);
        rig_collect(rig, touchings[i].mark);
        assert_exact(rig, &touchings[i]);
    }
    assert_table_is_empty(rig);
}

enum { STREAMS = 3, LAUNCHES_IN_STREAM = 25 };

struct stream {
    struct rig *rig;
    struct touching touchings[LAUNCHES_IN_STREAM];
    pthread_t thread;
};

static void *run_stream(void *argument)
{
    struct stream *stream = argument;

    for (unsigned i = 0; i < LAUNCHES_IN_STREAM; i++) {
        rig_touch(stream->rig, &stream->touchings[i]);
        rig_collect(stream->rig, stream->touchings[i].mark);
    }
    return NULL;
}

/* The ring holds all that they send, however late the host reads it. */
static void kernels_collectors_and_the_host_run_at_once(void **state)
{
    struct stream streams[STREAMS];
    uint64_t seed = 3;

    for (unsigned s = 0; s < STREAMS; s++) {
        streams[s].rig = *state;
        for (unsigned i = 0; i < LAUNCHES_IN_STREAM; i++)
            streams[s].touchings[i] = make_touching(1 + s * LAUNCHES_IN_STREAM + i, &seed);
    }
    for (unsigned s = 0; s < STREAMS; s++)
        assert_int_equal(pthread_create(&streams[s].thread, NULL, run_stream, &streams[s]), 0);
    for (unsigned s = 0; s < STREAMS; s++)
        while (pthread_tryjoin_np(streams[s].thread, NULL))
            rig_drain(*state);
    for (unsigned s = 0; s < STREAMS; s++)
        for (unsigned i = 0; i < LAUNCHES_IN_STREAM; i++)
            assert_exact(*state, &streams[s].touchings[i]);
    assert_table_is_empty(*state);
}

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

static void witnesses_name_each_thread(void **state)
{
    struct rig *rig = *state;
    struct touching touching = make_range(9, 8, 128, 24);
    uint32_t form = mark_of(9) | KEY_WRITES << KEY_KIND_SHIFT | 3 << KEY_SIZE_SHIFT;
    const uint64_t *page = rig->ring.inbox->witnesses[WITNESS_PAGES - 1];

    touching.mark |= WITNESS_PAGES;
    rig_touch(rig, &touching);
    rig_collect(rig, touching.mark);
    for (uint64_t thread = 0; thread < touching.addresses.count; thread++) {
        uint64_t address = touching.addresses.items[thread];

        assert_int_equal(page[witness_place(address / 8, form)],
                         thread << FOOTPRINT_ADDRESS_BITS | address);
    }
    assert_exact(rig, &touching);
    assert_table_is_empty(rig);
}

static void a_table_of_the_wrong_size_is_refused(void **state)
{
    struct rig *rig = *state;
    struct error error;

    assert_fails(footprint_size_table(&rig->set, FOOTPRINT_MIN_BYTES - 1, &error), &error, "64 KiB");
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

static int set_up(void **state)
{
    *state = rig_new(2 << 20);
    return 0;
}

static int tear_down(void **state)
{
    rig_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeded_patterns_are_exact),
        cmocka_unit_test(a_called_probe_is_as_exact),
        cmocka_unit_test(a_full_chunk_costs_three_words_and_a_warp_one_atomic),
        cmocka_unit_test(launches_in_flight_together_stay_apart),
        cmocka_unit_test(kernels_collectors_and_the_host_run_at_once),
        cmocka_unit_test(a_full_table_says_so_and_recovers),
        cmocka_unit_test(a_full_ring_drops_whole_slots_and_recovers),
        cmocka_unit_test(accesses_that_nobody_collects_take_no_slot),
        cmocka_unit_test(witnesses_name_each_thread),
        cmocka_unit_test(a_table_of_the_wrong_size_is_refused),
        cmocka_unit_test(the_largest_table_has_no_image_on_the_host),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
