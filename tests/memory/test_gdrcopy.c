/* Which path serves a read, against a stand-in for libgdrapi. */
#include "buffer/gdrcopy.h"
#include "memory/gdrapi.h"
#include "memory/rig.h"

static const struct gdrcopy_policy usual = {true, GDRCOPY_DEFAULT_KEY_BYTES};

static enum read_path path_of_lookup(const struct map *map, uint32_t key)
{
    size_t size = map_entry_bytes(map);
    uint8_t *value = malloc(size), *device = rig_device(map->layout.offset + key * size);
    static uint64_t seed;

    for (size_t i = 0; i < size; i++)
        device[i] = random_next(&seed);
    assert_int_equal(rig_ask(map, REQUEST_LOOKUP, key, value, 0), 0);
    assert_memory_equal(value, device, size);
    free(value);
    return replica_last_path(rig.replica);
}

static void assert_all_released(void)
{
    rig_clear();
    assert_int_equal(gdr_counts.connections, 0);
    assert_int_equal(gdr_counts.pins, 0);
}

TEST(it_serves_once_the_library_is_loaded)
{
    const struct map *map = rig_add(MAP_GPU_ARRAY, 7, 30000);

    assert_ok(rig_try(usual), &rig.error);
    assert_int_equal(path_of_lookup(map, 1), PATH_DRIVER_COPY);
    gdrcopy_load();
    assert_int_equal(path_of_lookup(map, 1), PATH_GDRCOPY);
    assert_int_equal(path_of_lookup(map, 29999), PATH_GDRCOPY);
    assert_int_equal(gdr_counts.reads, 2);
    assert_int_equal(gdr_counts.opens, 1);
    assert_all_released();
}

TEST(the_threshold_counts_a_keys_bytes)
{
    struct map *at = rig_add(MAP_GPU_THREAD_ARRAY, 8, 3), *past = rig_add(MAP_GPU_ARRAY, 4097, 3);
    struct map *copied = rig_add(MAP_GPU_ARRAY, 8, 3);
    uint64_t values[2];
    int32_t results[2];

    at->thread_count = 512;
    copied->wants_copies = true;
    assert_ok(rig_try(usual), &rig.error);
    assert_int_equal(path_of_lookup(at, 2), PATH_GDRCOPY);
    assert_int_equal(path_of_lookup(past, 2), PATH_DRIVER_COPY);
    assert_int_equal(path_of_lookup(copied, 2), PATH_DRIVER_COPY);

    replica_set_gdrcopy(rig.replica, (struct gdrcopy_policy){true, 0});
    assert_int_equal(path_of_lookup(past, 2), PATH_GDRCOPY);
    rig_copy(copied, copied->layout.copies - 1)[8] = 9;
    assert_int_equal(rig_get(copied, 1), 9);
    assert_int_equal(replica_last_path(rig.replica), PATH_GDRCOPY);

    struct map_request batch = {REQUEST_LOOKUP, 2, 0, (uint32_t[]){0, 1}, values, results};
    assert_ok(replica_serve(rig.replica, copied, &batch, &rig.error), &rig.error);
    assert_int_equal(replica_last_path(rig.replica), PATH_DRIVER_COPY);

    replica_set_gdrcopy(rig.replica, (struct gdrcopy_policy){false, 0});
    assert_int_equal(path_of_lookup(at, 2), PATH_DRIVER_COPY);
}

TEST(the_driver_serves_after_any_failure)
{
    static const char *const faults[][2] = {{"open", "gdrdrv"},
                                            {"pin_buffer", "cannot pin"},
                                            {"map", "cannot map"},
                                            {"copy_from_mapping", "read through"}};

    for (size_t i = 0; i < ARRAY_COUNT(faults); i++) {
        const struct map *map = rig_add(MAP_GPU_ARRAY, 8, 4);
        unsigned opens = gdr_counts.opens;

        setenv("STANDIN_GDRCOPY_FAULT", faults[i][0], true);
        assert_ok(rig_try(usual), &rig.error);
        assert_int_equal(path_of_lookup(map, 3), PATH_DRIVER_COPY);
        assert_int_equal(path_of_lookup(map, 3), PATH_DRIVER_COPY);
        assert_non_null(strstr(replica_gdrcopy_obstacle(rig.replica), faults[i][1]));
        assert_int_equal(gdr_counts.opens, opens + 1);
        assert_all_released();
    }
    unsetenv("STANDIN_GDRCOPY_FAULT");
}

TEST(a_failed_release_does_not_stop_the_others)
{
    static const char *const faults[] = {"unmap", "unpin_buffer", "close"};

    for (size_t i = 0; i < ARRAY_COUNT(faults); i++) {
        const struct map *map = rig_add(MAP_GPU_ARRAY, 8, 4);

        setenv("STANDIN_GDRCOPY_FAULT", faults[i], true);
        assert_ok(rig_try(usual), &rig.error);
        assert_int_equal(path_of_lookup(map, 0), PATH_GDRCOPY);
        assert_all_released();
    }
    unsetenv("STANDIN_GDRCOPY_FAULT");
}

TEST(the_environment_sets_the_policy)
{
    static const struct {
        const char *enabled, *bytes;
        struct gdrcopy_policy policy;
    } cases[] = {{"0", "0", {false, 0}},
                 {"1", "64", {true, 64}},
                 {"", "", {true, GDRCOPY_DEFAULT_KEY_BYTES}},
                 {"1", "-1", {false, GDRCOPY_DEFAULT_KEY_BYTES}},
                 {"1", "1k", {false, GDRCOPY_DEFAULT_KEY_BYTES}},
                 {"off", "", {false, GDRCOPY_DEFAULT_KEY_BYTES}}};

    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        setenv("WARPBEE_GDRCOPY", cases[i].enabled, true);
        setenv("WARPBEE_GDRCOPY_MAX_PER_KEY_BYTES", cases[i].bytes, true);
        struct gdrcopy_policy policy = gdrcopy_policy_from_environment();

        assert_int_equal(policy.enabled, cases[i].policy.enabled);
        assert_int_equal(policy.max_key_bytes, cases[i].policy.max_key_bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(it_serves_once_the_library_is_loaded),
        RIG_TEST(the_threshold_counts_a_keys_bytes),
        RIG_TEST(the_driver_serves_after_any_failure),
        RIG_TEST(a_failed_release_does_not_stop_the_others),
        cmocka_unit_test(the_environment_sets_the_policy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
