/* Warps that are interleaved access by access, with stale caches. Most run the GPU tests' probes.
 */
#include "hash/probes.h"

#include "abi/hash_request.h"
#include "base/util.h"
#include "ir/hash_service.h"
#include "ir/race.h"

#define GPU_PROBE(name, keys) \
    "#define KEYS " #keys "\n#include \"" SOURCE_DIR "/tests/gpu/hash/probes/" name ".bpf.c\"\n"

enum { WARPS = 8, THREADS = WARPS * WARP_LANES };

struct contest {
    struct rig *rig;
    uint64_t seed;
    uint32_t launch_number;
    const struct ir_program *service; /* if not NULL, a warp of it takes part */
    void (*between)(void *contest);
    const struct map *watched; /* by between */
};

static struct contest contest_new(const char *source)
{
    if (!clang_is_usable())
        skip();
    return (struct contest){.rig = rig_new(source)};
}

static void run(struct contest *contest, const char *probe, uint32_t warps)
{
    struct rig *rig = contest->rig;
    const struct map_set *maps = &rig->set.maps;
    struct launch launch = {{warps, 1, 1},
                            {WARP_LANES, 1, 1},
                            .parameters = (const uint8_t *)&contest->launch_number,
                            .args = &(struct kernel_arg){0, 4},
                            .arg_count = 1};
    struct race_runner runners[WARPS + 1];

    for (uint32_t i = 0; i <= warps; i++)
        runners[i] =
            (struct race_runner){i < warps ? &rig_probe(rig, probe)->program : contest->service,
                                 {&launch, {i}, .lanes = UINT32_MAX, .sm = i % 3}};

    struct race race = {runners,    warps + !!contest->service,  maps,
                        rig->image, random_next(&contest->seed), contest->between,
                        contest};
    assert_succeeds(race_run(&race, &error));
}

static void fold(const struct rig *rig)
{
    const struct map_set *maps = &rig->set.maps;

    map_set_fold_copies(maps, rig->image, rig->image);
    memset(rig->image + maps->primary_bytes, 0, maps->header_offset - maps->primary_bytes);
}

static uint32_t audit(const struct rig *rig, const char *name)
{
    struct hash_view view = rig_hash(rig, name);

    return audit_hash(&view);
}

/* Of the first 4 bytes of the values. */
static uint64_t sum_of(const struct rig *rig, const char *name)
{
    struct hash_view view = rig_hash(rig, name);
    struct hash_cursor cursor = {0};
    uint8_t key[HASH_MAX_KEY_BYTES];
    uint64_t sum = 0;

    for (int32_t number; (number = hash_next(&view, &cursor, key)) >= 0;)
        sum += *(const uint32_t *)hash_value(&view, number);
    return sum;
}

/* Makes the next insertions pick the nodes that the first ones did, if those can be had. */
static void pick_old_nodes(void *context)
{
    struct contest *contest = context;
    struct hash_view view = hash_view_of(contest->watched, contest->rig->image);

    hash_header_of(&view)->sides[HASH_GPU].serial %= 4;
}

/* A node that has left its chain must not come back through a neighbour that is leaving too. */
static void check_first_chain(void *context)
{
    struct contest *contest = context;
    struct hash_view view = hash_view_of(contest->watched, contest->rig->image);

    for (const struct hash_node *node = hash_follow(&view, *hash_bucket(&view, 0)); node;
         node = hash_follow(&view, node->next))
        assert_false(node->state & HASH_RETIRED);
}

static void try_totals(struct contest *contest, uint32_t keys)
{
    struct rig *rig = contest->rig;

    rig_reset(rig);
    run(contest, "insert_and_add", WARPS);
    fold(rig);
    assert_int_equal(audit(rig, "sums"), keys);
    assert_int_equal(sum_of(rig, "sums"), THREADS);
    run(contest, "delete_odd_and_add_to_even", WARPS);
    run(contest, "churn", WARPS);
    run(contest, "churn", WARPS);
    fold(rig);
    assert_int_equal(rig_global(rig, "inserted"), keys);
    assert_int_equal(rig_global(rig, "deleted"), keys / 2);
    assert_int_equal(audit(rig, "sums"), keys - keys / 2);
    assert_int_equal(audit(rig, "pots"),
                     rig_global(rig, "pots_made") - rig_global(rig, "pots_broken"));
    assert_int_equal(rig_global(rig, "coins_taken"), rig_global(rig, "coins_paid"));
    assert_int_equal(rig_global(rig, "wrong_pots") + rig_global(rig, "failed"), 0);
}

static void totals_are_exact(void **state)
{
    struct contest one = contest_new(GPU_PROBE("hash_totals", 1));
    struct contest chained = contest_new(GPU_PROBE("hash_chain", 7));

    (void)state;
    chained.between = check_first_chain;
    chained.watched = rig_map(chained.rig, "pots");
    for (unsigned round = 0; round < 12; round++) {
        try_totals(&one, 1);
        try_totals(&chained, 7);
    }
    struct hash_view pots = rig_hash(chained.rig, "pots");
    assert_int_equal(hash_key_of(&pots, &(uint64_t){6 * 0x0e8b2f51}).bucket, 0);
    rig_free(one.rig);
    rig_free(chained.rig);
}

static void counts_in_copies_are_exact(void **state)
{
    static const char *const maps[] = {"by_byte", "by_odd_key", "by_long_key", "large"};
    struct contest contest = contest_new(GPU_PROBE("hash_counts", 5));

    (void)state;
    for (unsigned round = 0; round < 3; round++) {
        rig_reset(contest.rig);
        run(&contest, "count_by_key", WARPS);
        run(&contest, "count_in_large_values", WARPS);
        fold(contest.rig);
        for (size_t i = 0; i < ARRAY_COUNT(maps); i++) {
            assert_true(rig_map(contest.rig, maps[i])->layout.copies);
            assert_int_equal(audit(contest.rig, maps[i]), 5);
            assert_int_equal(sum_of(contest.rig, maps[i]), THREADS);
        }
    }
    rig_free(contest.rig);
}

static void a_full_map_counts_its_losses(void **state)
{
    struct contest contest = contest_new(GPU_PROBE("hash_full", 37));

    (void)state;
    for (unsigned round = 0; round < 10; round++) {
        rig_reset(contest.rig);
        run(&contest, "overfill", WARPS);
        fold(contest.rig);
        assert_int_equal(audit(contest.rig, "few"), 37);
        assert_int_equal(rig_global(contest.rig, "stored"), 2 * 37);
        assert_int_equal(rig_global(contest.rig, "refused"), THREADS - 2 * 37);
        assert_int_equal(rig_losses(contest.rig, "few"), THREADS - 2 * 37);
    }
    rig_free(contest.rig);
}

static void refilling_loses_nothing(void **state)
{
    struct contest contest = contest_new(GPU_PROBE("hash_refill", 64));
    struct hash_view view = rig_hash(contest.rig, "brimful");
    enum { LAUNCHES = 12, ENTRIES = 64 };

    (void)state;
    for (; contest.launch_number < LAUNCHES; contest.launch_number++) {
        uint32_t epoch = hash_header_of(&view)->epoch;

        run(&contest, "fill", ENTRIES / WARP_LANES);
        assert_int_equal(audit_hash(&view), ENTRIES);
        run(&contest, "empty", ENTRIES / WARP_LANES);
        assert_int_equal(audit_hash(&view), 0);
        assert_true(hash_header_of(&view)->epoch >= epoch + HASH_GRACE_EPOCHS * HASH_STATE_STEP);
    }
    fold(contest.rig);
    assert_int_equal(rig_global(contest.rig, "deleted"), LAUNCHES * ENTRIES);
    rig_free(contest.rig);
}

static void a_held_node_is_not_reused(void **state)
{
    struct contest contest = contest_new(GPU_PROBE("hash_totals", 3));
    struct rig *rig = contest.rig;

    (void)state;
    contest.between = pick_old_nodes;
    contest.watched = rig_map(rig, "pots");
    for (unsigned round = 0; round < 30; round++)
        run(&contest, "churn", WARPS);
    fold(rig);
    assert_int_equal(rig_global(rig, "wrong_pots"), 0);
    assert_int_equal(rig_global(rig, "coins_taken"), rig_global(rig, "coins_paid"));
    assert_int_equal(audit(rig, "pots"),
                     rig_global(rig, "pots_made") - rig_global(rig, "pots_broken"));
    rig_free(rig);
}

/* The worst case for the grace period: a thread has seen a parity empty and is about to move the
 * epoch, when a reader that was slow to count itself does so under that parity. */
static void a_late_pin_still_holds_its_node(void **state)
{
    struct contest contest = contest_new(GPU_PROBE("hash_totals", 3));
    struct hash_view view = rig_hash(contest.rig, "pots");
    struct hash_header *header = hash_header_of(&view);
    uint64_t key = 1, pot[2] = {key};

    (void)state;
    assert_int_equal(hash_update(&view, &key, pot, HASH_ANY), 0);
    uint32_t pin = hash_pin(&view);
    header->epoch += HASH_STATE_STEP;
    const struct hash_node *held = hash_follow(&view, hash_find(&view, &key) + 1);
    assert_int_equal(hash_delete(&view, &key), 0);
    header->epoch += HASH_STATE_STEP;

    uint32_t retired = held->state;
    for (unsigned round = 0; round < 3; round++) {
        header->sides[HASH_GPU].serial = header->sides[HASH_CPU].serial = 0;
        run(&contest, "churn", 1);
        hash_delete(&view, &key);
        assert_int_equal(hash_update(&view, &key, pot, HASH_ANY), 0);
        hash_delete(&view, &key);
        assert_int_equal(held->state, retired);
    }
    hash_unpin(&view, pin);
    header->sides[HASH_GPU].serial = 0;
    run(&contest, "churn", 1);
    assert_int_not_equal(held->state, retired);
    rig_free(contest.rig);
}

static const char one_chain[] = "#include \"" SOURCE_DIR "/tests/gpu/hash/hash_probe.h\"\n"
                                "WBEE_HASH(hash, __u32, __u32, 8192); __u64 missed;\n"
                                "SEC(\"gpu/entry/*\") int insert(void) {\n"
                                "    __u32 key = launch_number() * 0x0e8b2f51u, oldest = 0;\n"
                                "    if (bpf_get_lane_id()) return 0;\n"
                                "    bpf_map_update_elem(&hash, &key, &key, BPF_ANY);\n"
                                "    missed += !bpf_map_lookup_elem(&hash, &oldest);\n"
                                "    return 0; }\n";

static void no_chain_outgrows_a_search(void **state)
{
    struct contest contest = contest_new(one_chain);
    struct hash_view view = rig_hash(contest.rig, "hash");

    (void)state;
    for (; contest.launch_number < HASH_MAX_STEPS - 1; contest.launch_number++) {
        uint32_t key = contest.launch_number * 0x0e8b2f51u;

        assert_int_equal(hash_update(&view, &key, &key, HASH_ANY), 0);
    }
    for (; contest.launch_number <= HASH_MAX_STEPS; contest.launch_number++)
        run(&contest, "insert", 1);
    fold(contest.rig);
    assert_int_equal(rig_global(contest.rig, "missed"), 0);
    assert_int_equal(hash_count(&view), HASH_MAX_STEPS);
    assert_int_equal(rig_losses(contest.rig, "hash"), 1);
    rig_free(contest.rig);
}

/* The keys share buckets and words, and zero is among them: all that a stale word could fake. */
static const char checked_counts[] =
    "#include \"" SOURCE_DIR "/tests/gpu/hash/hash_probe.h\"\n"
    "struct entry { __u64 count, key; }; WBEE_HASH(hash, __u64, struct entry, 16); __u64 wrong;\n"
    "SEC(\"gpu/entry/*\") int count(void) {\n"
    "    __u64 n = colliding_key(thread_number() + launch_number(), 16);\n"
    "    __u64 key = (n & 3) * 89 | (n >> 2) * 89 << 32; struct entry first = {0, key};\n"
    "    bpf_map_update_elem(&hash, &key, &first, BPF_NOEXIST);\n"
    "    struct entry *entry = bpf_map_lookup_elem(&hash, &key);\n"
    "    if (entry && entry->key == key) COUNT(entry->count); else COUNT(wrong);\n"
    "    return 0; }\n";

static struct hash_request *request_at(const struct contest *contest, uint32_t index)
{
    const struct map *map = contest->watched;

    return (void *)(contest->rig->image + hash_requests_offset(map) +
                    (size_t)index * hash_shape_of(map).request_bytes);
}

static uint32_t ask_to_delete_all(const struct contest *contest)
{
    struct hash_view view = hash_view_of(contest->watched, contest->rig->image);
    struct hash_cursor cursor = {0};
    uint32_t count = 0;

    while (hash_next(&view, &cursor, request_at(contest, count)->key) >= 0)
        request_at(contest, count++)->operation = HASH_DELETE;
    return count;
}

/* The host frees nodes, with their old keys and copies, while a launch takes them for new keys. */
static void stale_words_fake_no_entry(void **state)
{
    struct contest contest = contest_new(checked_counts);
    struct rig *rig = contest.rig;
    struct ir_program service;

    (void)state;
    contest.between = pick_old_nodes;
    contest.watched = rig_map(rig, "hash");
    assert_true(contest.watched->layout.copies);
    assert_succeeds(ir_hash_service(&rig->set.maps, contest.watched, &service, &error));
    contest.service = &service;
    for (; contest.launch_number < 30; contest.launch_number++) {
        uint32_t count = ask_to_delete_all(&contest);

        run(&contest, "count", 0);
        for (uint32_t i = 0; i < count; i++) {
            struct hash_request *request = request_at(&contest, i);

            assert_true(request->result >= 0);
            *request = (struct hash_request){HASH_RELEASE, .number = request->result};
        }
        run(&contest, "count", WARPS);
    }
    fold(rig);
    assert_int_equal(rig_global(rig, "wrong"), 0);
    assert_int_equal(audit(rig, "hash"), 16);
    assert_int_equal(sum_of(rig, "hash"), THREADS);
    ir_program_free(&service);
    rig_free(rig);
}

/* A CPU's atomic could undo the GPU's on the same word, or be undone by it. */
static void deleting_in_host_memory_leaves_the_inserters_words(void **state)
{
    struct contest contest = contest_new(GPU_PROBE("hash_shared", 0));
    struct hash_view view = rig_hash(contest.rig, "to_gpu");
    uint32_t bytes = view.map->layout.index_bytes;
    int32_t numbers[8];

    (void)state;
    for (uint32_t key = 0; key < ARRAY_COUNT(numbers); key++) {
        assert_int_equal(hash_update(&view, &key, &(uint32_t){~key}, HASH_IF_NEW), 0);
        numbers[key] = hash_find(&view, &key);
    }
    struct hash_view expected = view;
    expected.index = memcpy(malloc(bytes), view.index, bytes);
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        hash_follow(&expected, numbers[i] + 1)->key[0].tag = 0;
    hash_header_of(&expected)->sides[HASH_GPU].tally = -ARRAY_COUNT(numbers);
    run(&contest, "on_entry", 2);
    assert_true(!memcmp(view.index, expected.index, bytes));
    assert_int_equal(audit_hash(&view), 0);
    free(expected.index);

    view = rig_hash(contest.rig, "to_cpu");
    expected = view;
    expected.index = memcpy(malloc(bytes), view.index, bytes);
    for (uint32_t key = 0; key < ARRAY_COUNT(numbers); key++) {
        uint32_t pin = hash_pin(&view);

        hash_follow(&expected, hash_find(&view, &key) + 1)->key[0].tag = 0;
        assert_int_equal(hash_delete(&view, &key), 0);
        hash_unpin(&view, pin);
    }
    hash_header_of(&expected)->sides[HASH_CPU].tally = -ARRAY_COUNT(numbers);
    assert_true(!memcmp(view.index, expected.index, bytes));
    free(expected.index);
    rig_free(contest.rig);
}

/* Links that lead in circles and out of the map, with counts to match. */
static void probes_survive_scribbles(void **state)
{
    struct contest contest = contest_new(GPU_PROBE("hash_totals", 2));
    struct hash_view view = rig_hash(contest.rig, "pots");

    (void)state;
    for (uint64_t round = 0, seed = 3; round < 8; round++) {
        uint32_t *words = (uint32_t *)view.index;

        for (uint32_t i = 0; i < view.shape.requests_at / 4; i++)
            words[i] = random_next(&seed) >> (random_below(&seed, 4) ? 62 : 32);
        run(&contest, "churn", 1);
    }
    fold(contest.rig);
    assert_int_equal(audit(contest.rig, "sums"), 0);
    assert_int_equal(rig_losses(contest.rig, "pots"), rig_global(contest.rig, "failed"));
    rig_free(contest.rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_exact),
        cmocka_unit_test(counts_in_copies_are_exact),
        cmocka_unit_test(a_full_map_counts_its_losses),
        cmocka_unit_test(refilling_loses_nothing),
        cmocka_unit_test(a_held_node_is_not_reused),
        cmocka_unit_test(a_late_pin_still_holds_its_node),
        cmocka_unit_test(no_chain_outgrows_a_search),
        cmocka_unit_test(stale_words_fake_no_entry),
        cmocka_unit_test(deleting_in_host_memory_leaves_the_inserters_words),
        cmocka_unit_test(probes_survive_scribbles),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
