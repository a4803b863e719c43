/* A replica's memory and its arrays. */
#include "memory/rig.h"

static const uint8_t wide_counters[] = {CELL_ADD64, CELL_ADD64, CELL_ADD32, CELL_ADD32};

TEST(it_starts_with_the_initial_values_and_the_header)
{
    rig_add(MAP_HOST_ARRAY, 8, 4);
    struct map *map = rig_add(MAP_ARRAY, 3, 2);
    struct map_header header;

    map->initial = (const uint8_t *)"abcdef";
    rig_add(MAP_GPU_ARRAY, 8, 700000);
    rig_start();
    assert_int_equal(rig_get(map, 1), 'd' | 'e' << 8 | 'f' << 16);
    for (size_t at = map->layout.offset + 6; at < rig.set.header_offset; at++)
        if (*rig_device(at))
            fail_msg("byte %zu is not zero", at);
    assert_ok(
        replica_read_bytes(rig.replica, rig.set.header_offset, &header, sizeof header, &rig.error),
        &rig.error);
    assert_int_equal(header.host_base, (uintptr_t)rig.host);
    assert_int_equal(header.pid_tgid, 77);
    assert_int_equal(standin_context_waits(), 0);
}

TEST(a_gpu_without_room_is_named_with_the_sizes)
{
    rig_add(MAP_GPU_ARRAY, 8, 1 << 20);
    setenv("STANDIN_MEMORY", "5000000", true);
    int status = rig_try((struct gdrcopy_policy){0});

    unsetenv("STANDIN_MEMORY");
    assert_int_equal(status, -ENOMEM);
    assert_fails(status, &rig.error, "8388736 bytes are needed, and the GPU has 5000000 of");
}

TEST(a_refusal_to_register_is_reported)
{
    rig_add(MAP_HOST_ARRAY, 8, 4);
    setenv("STANDIN_FAULT", "no-register", true);
    int status = rig_try((struct gdrcopy_policy){0});

    unsetenv("STANDIN_FAULT");
    assert_fails(status, &rig.error, "host memory");
}

TEST(arrays_answer_as_linux_does)
{
    const struct map *map = rig_add(MAP_GPU_ARRAY, 8, 4);
    uint64_t value = 5;

    rig_start();
    assert_int_equal(rig_ask(map, REQUEST_UPDATE, 4, &value, REQUEST_ANY), -E2BIG);
    assert_int_equal(rig_ask(map, REQUEST_UPDATE, 3, &value, REQUEST_NOEXIST), -EEXIST);
    assert_int_equal(rig_ask(map, REQUEST_UPDATE, 3, &value, 3), -EINVAL);
    assert_int_equal(rig_ask(map, REQUEST_DELETE, 3, NULL, 0), -EINVAL);
    assert_int_equal(rig_get(map, 3), 0);
    assert_int_equal(rig_ask(map, REQUEST_LOOKUP, UINT32_MAX, &value, 0), -ENOENT);
}

TEST(transfers_stay_within_the_maps)
{
    uint64_t word = 0;

    rig_add(MAP_HOST_ARRAY, 8, 4);
    rig_start();
    const uint64_t offsets[] = {0, rig.set.host_bytes - 1, rig.set.total_bytes - 7, UINT64_MAX};
    for (size_t i = 0; i < ARRAY_COUNT(offsets); i++) {
        assert_int_equal(replica_read_bytes(rig.replica, offsets[i], &word, 8, NULL), -ERANGE);
        assert_int_equal(replica_write_bytes(rig.replica, offsets[i], &word, 8, NULL), -ERANGE);
    }
}

TEST(sums_carry_within_a_field_only)
{
    struct map *map = rig_add(MAP_GPU_ARRAY, 16, 2);
    uint32_t sums[4];

    map->wants_copies = true;
    map->cells = wide_counters;
    rig_start();
    memcpy(rig_device(map->layout.offset + 16), (uint32_t[]){UINT32_MAX, 0, UINT32_MAX, 0}, 16);
    memcpy(rig_copy(map, 0) + 16, (uint32_t[]){1, 0, 1, 0}, 16);
    memcpy(rig_copy(map, map->layout.copies - 1) + 16, (uint32_t[]){2, 10, 2, 10}, 16);
    assert_int_equal(rig_ask(map, REQUEST_LOOKUP, 1, sums, 0), 0);
    assert_memory_equal(sums, ((uint32_t[]){2, 11, 2, 10}), sizeof sums);
}

TEST(of_host_memory_only_the_copies_count)
{
    struct map *map = rig_add(MAP_HOST_ARRAY, 8, 2);

    map->wants_copies = true;
    rig_start();
    memset(rig.host, 0x11, 16);
    rig_copy(map, 3)[0] = 4;
    rig_copy(map, 5)[8] = 6;
    assert_int_equal(rig_get(map, 1), 6);
    rig_put(map, 1, 99);
    assert_int_equal(rig_get(map, 1), 0);
    assert_int_equal(rig_get(map, 0), 4);
    assert_int_equal(rig.host[8], 0x11);
}

TEST(a_faulted_context_gives_an_error)
{
    const struct map *map = rig_add(MAP_GPU_ARRAY, 8, 4);
    struct map_request request = {REQUEST_LOOKUP, 1, 0, &(uint32_t){0}, &(uint64_t){0}, &(int){0}};

    rig_start();
    standin_crash();
    assert_fails(replica_serve(rig.replica, map, &request, &rig.error), &rig.error,
                 "CUDA_ERROR_ILLEGAL_ADDRESS");
}

enum { MOST_KEYS = 12 };

/* As a probe would, to one 4-byte cell. */
static void add_at_random(const struct map *map, uint8_t *model, uint64_t *seed)
{
    size_t at = random_below(seed, map_entry_bytes(map) * map->max_entries / 4);
    uint32_t amount = random_next(seed);

    ((uint32_t *)model)[at] += amount;
    ((uint32_t *)rig_copy(map, random_below(seed, map->layout.copies)))[at] += amount;
}

/* Keys in runs, scattered, repeated and past the end. */
static void ask_at_random(const struct map *map, uint8_t *model, uint64_t *seed)
{
    size_t size = map_entry_bytes(map);
    uint32_t keys[MOST_KEYS], count = 1 + random_below(seed, MOST_KEYS);
    int32_t results[MOST_KEYS];
    uint8_t *values = malloc(count * size);
    bool reads = random_below(seed, 2);
    struct map_request request = {
        reads ? REQUEST_LOOKUP : REQUEST_UPDATE, count, REQUEST_ANY, keys, values, results};

    for (size_t i = 0; i < count; i++)
        keys[i] =
            i && random_below(seed, 2) ? keys[i - 1] + 1 : random_below(seed, map->max_entries + 1);
    for (size_t i = 0; i < count * size; i++)
        values[i] = random_next(seed);
    assert_ok(replica_serve(rig.replica, map, &request, &rig.error), &rig.error);
    for (size_t i = 0; i < count; i++) {
        bool inside = keys[i] < map->max_entries;

        assert_int_equal(results[i], inside ? 0 : reads ? -ENOENT : -E2BIG);
        if (inside && reads)
            assert_memory_equal(values + i * size, model + keys[i] * size, size);
        else if (inside)
            memcpy(model + keys[i] * size, values + i * size, size);
    }
    free(values);
}

static struct map *add_random_map(uint64_t *seed, unsigned round)
{
    bool copied = round % 2, large = round < 2;
    uint32_t value_size = (1 + random_below(seed, 13)) * (copied ? 4 : 1);
    struct map *map = rig_add(round % 3 ? MAP_GPU_ARRAY : MAP_GPU_THREAD_ARRAY, value_size,
                              1 + random_below(seed, 40));

    map->thread_count = 1 + random_below(seed, 9);
    map->wants_copies = copied;
    /* More than one transfer holds. */
    if (large)
        map->max_entries = (copied ? 20000 : 5000000) / map_entry_bytes(map);
    return map;
}

TEST(random_requests_agree_with_a_model)
{
    uint64_t seed = 1;

    for (unsigned round = 0; round < 24; round++) {
        const struct map *map = add_random_map(&seed, round);

        rig_start();
        uint8_t *model = calloc(map->max_entries, map_entry_bytes(map)),
                *all = malloc(rig.set.primary_bytes);
        for (unsigned step = 0; step < 20; step++) {
            for (unsigned i = 0; map->layout.copies && i < 20; i++)
                add_at_random(map, model, &seed);
            ask_at_random(map, model, &seed);
        }
        assert_ok(replica_read_all(rig.replica, all, &rig.error), &rig.error);
        assert_memory_equal(all + map->layout.offset, model, map_bytes(map));
        replica_destroy(rig.replica);
        rig.replica = NULL;
        rig_clear();
        free(model);
        free(all);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(it_starts_with_the_initial_values_and_the_header),
        RIG_TEST(a_gpu_without_room_is_named_with_the_sizes),
        RIG_TEST(a_refusal_to_register_is_reported),
        RIG_TEST(arrays_answer_as_linux_does),
        RIG_TEST(transfers_stay_within_the_maps),
        RIG_TEST(sums_carry_within_a_field_only),
        RIG_TEST(of_host_memory_only_the_copies_count),
        RIG_TEST(a_faulted_context_gives_an_error),
        RIG_TEST(random_requests_agree_with_a_model),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
