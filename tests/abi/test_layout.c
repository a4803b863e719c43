/* Where maps of every kind lie. */
#include "support/test.h"

#include <string.h>

#include "abi/map.h"
#include "base/util.h"

static struct map define(enum map_type type, uint32_t value_size, uint32_t entries)
{
    return (struct map){.name = "m",
                        .type = type,
                        .key_size = 4,
                        .value_size = value_size,
                        .max_entries = entries,
                        .thread_count = 100};
}

static struct map ring(uint32_t bytes)
{
    return (struct map){.name = "r", .type = MAP_RINGBUF, .max_entries = bytes};
}

static struct map random_map(uint64_t *seed)
{
    static const enum map_type types[] = {
        MAP_HASH,      MAP_ARRAY,      MAP_GPU_HASH,          MAP_GPU_THREAD_ARRAY, MAP_GPU_RING,
        MAP_GPU_ARRAY, MAP_HOST_ARRAY, MAP_HOST_THREAD_ARRAY, MAP_GPU_KERNEL_ARRAY};
    enum map_type type = types[random_below(seed, ARRAY_COUNT(types))];
    uint32_t value_size = 1 + random_below(seed, 64);
    struct map map = define(type, value_size, 1 << random_below(seed, 12));

    map.used_on_host = !random_below(seed, 4);
    map.wants_copies = map_kind_of(type) == KIND_ARRAY && random_below(seed, 2);
    return map;
}

struct span {
    uint64_t start, end;
};

struct spans {
    struct span items[4 * MAX_MAPS];
    size_t count;
};

static void claim(struct spans *taken, struct span within, uint64_t start, uint64_t bytes)
{
    if (!bytes)
        return;
    assert_int_equal(start % 128, 0);
    assert_true(start >= within.start && start + bytes <= within.end);
    for (size_t i = 0; i < taken->count; i++)
        assert_true(start >= taken->items[i].end || start + bytes <= taken->items[i].start);
    taken->items[taken->count++] = (struct span){start, start + bytes};
}

static void claim_map(struct spans *taken, const struct map_set *set, const struct map *map)
{
    const struct map_layout *layout = &map->layout;
    struct span home = map_is_in_host_memory(map)
                           ? (struct span){0, set->host_bytes}
                           : (struct span){set->host_bytes, set->primary_bytes};
    uint64_t unit = map->type == MAP_GPU_KERNEL_ARRAY ? MAP_PAGE_BYTES : 1;

    assert_true(map_bytes(map) || layout->ring_bytes);
    assert_int_equal(layout->offset % unit, 0);
    assert_true(!layout->copies || layout->copy_stride >= map_bytes(map));
    claim(taken, home, layout->offset, round_up(map_bytes(map), unit));
    claim(taken, home, layout->index_offset, layout->index_bytes);
    claim(taken, (struct span){set->primary_bytes, set->header_offset}, layout->copies_offset,
          (uint64_t)layout->copies * layout->copy_stride);
    claim(taken, (struct span){set->total_bytes, map_set_image_bytes(set)},
          (uint64_t)set->total_bytes + layout->ring_offset, layout->ring_bytes);
}

static void every_part_has_its_own_place(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 200; round++) {
        struct map maps[MAX_MAPS] = {define(MAP_HASH, 8, 1)};
        struct map_set set = {.maps = maps, .count = 1 + random_below(&seed, MAX_USER_MAPS)};
        struct spans taken = {0};
        struct error error;

        for (uint32_t i = 1; i < set.count; i++)
            maps[i] = random_map(&seed);
        map_set_add_own(&set, round % 2);
        if (map_set_lay_out(&set, &error))
            fail_msg("%s", error.text);
        for (uint32_t i = 0; i < set.count; i++)
            claim_map(&taken, &set, &maps[i]);
        claim(&taken, (struct span){0, set.total_bytes}, set.header_offset,
              sizeof(struct map_header));
        assert_int_equal(set.host_bytes % MAP_PAGE_BYTES, 0);
        assert_true(set.header_offset - set.primary_bytes <= MAP_COPIES_LIMIT);
        assert_int_equal(map_set_find_own(&set, ROLE_LOSSES)->layout.copies, MAP_MAX_COPIES);
    }
}

static void own_maps_are_added_only_where_needed(void **state)
{
    struct map maps[MAX_MAPS] = {define(MAP_HOST_ARRAY, 8, 1)};
    struct map_set set = {.maps = maps, .count = 1};

    (void)state;
    map_set_add_own(&set, false);
    assert_int_equal(set.count, 1);
    map_set_add_own(&set, true);
    assert_int_equal(set.count, 3);
    assert_true(map_set_find_own(&set, ROLE_PRINTS) - maps <
                map_set_find_own(&set, ROLE_LOSSES)->max_entries);
}

static void one_copy_is_kept_only_to_spare_a_trip_to_the_host(void **state)
{
    struct map map = define(MAP_HOST_ARRAY, 8, MAP_COPIES_LIMIT / 8);
    struct map_set set = {.maps = &map, .count = 1};

    (void)state;
    map.wants_copies = true;
    assert_int_equal(map_set_lay_out(&set, NULL), 0);
    assert_int_equal(map.layout.copies, 1);
    map.type = MAP_ARRAY;
    assert_int_equal(map_set_lay_out(&set, NULL), 0);
    assert_int_equal(map.layout.copies, 0);
    assert_int_equal(set.host_bytes, 0);
}

static void assert_refused(struct map *maps, uint32_t count, int code, const char *words)
{
    struct error error;

    assert_int_equal(map_set_lay_out(&(struct map_set){.maps = maps, .count = count}, &error),
                     -code);
    if (!strstr(error.text, words))
        fail_msg("%s", error.text);
}

static void sizes_past_the_limits_are_refused_without_wrapping(void **state)
{
    static const uint32_t sizes[][3] = {{1u << 16, 1u << 16, 1},
                                        {1, 1u << 16, 1u << 16},
                                        {1u << 31, 1u << 31, 4},
                                        {4, 1u << 31, 1u << 31},
                                        {UINT32_MAX, UINT32_MAX, UINT32_MAX},
                                        {1, 1, (1u << 30) + 1}};
    struct map maps[MAX_MAPS];

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++) {
        maps[0] =
            define(i % 2 ? MAP_GPU_THREAD_ARRAY : MAP_HOST_THREAD_ARRAY, sizes[i][0], sizes[i][1]);
        maps[0].thread_count = sizes[i][2];
        assert_refused(maps, 1, E2BIG, "'m' takes the maps past the limit of 1024 MiB");
    }
    maps[0].thread_count = 0;
    assert_refused(maps, 1, EINVAL, "'m' is empty");
    for (size_t i = 0; i < MAX_MAPS; i++)
        maps[i] = ring(256 << 20);
    assert_refused(maps, MAX_MAPS, E2BIG, "'r' takes the rings past the limit of 4032 MiB");
}

static void rings_may_take_most_of_their_32_bits(void **state)
{
    struct map maps[MAX_MAPS];
    struct map_set set = {.maps = maps};

    (void)state;
    while (set.ring_bytes < UINT32_C(3584) << 20) {
        maps[set.count++] = ring(64 << 20);
        assert_int_equal(map_set_lay_out(&set, NULL), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_has_its_own_place),
        cmocka_unit_test(own_maps_are_added_only_where_needed),
        cmocka_unit_test(one_copy_is_kept_only_to_spare_a_trip_to_the_host),
        cmocka_unit_test(sizes_past_the_limits_are_refused_without_wrapping),
        cmocka_unit_test(rings_may_take_most_of_their_32_bits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
