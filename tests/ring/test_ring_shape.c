/* Rings' sizes, and drains of rings that are old or damaged. */
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

#include "maps/ring_drain.h"
#include "maps/ring_shard.h"

static struct map random_ring(uint64_t *seed, unsigned most_bits)
{
    struct map map = {.name = "ring", .type = random_below(seed, 2) ? MAP_RINGBUF : MAP_GPU_RING};
    uint32_t bytes = 1 + random_below(seed, UINT64_C(1) << random_below(seed, most_bits + 1));

    map.value_size = map.record_max = 1 + random_below(seed, 1u << random_below(seed, 15));
    map.record_min = random_below(seed, 2) ? map.record_max : random_below(seed, map.record_max);
    map.deleted_from = !random_below(seed, 4);
    map.thread_count = 1 + random_below(seed, 8);
    map.max_entries =
        map.type == MAP_RINGBUF ? bytes : 1 + bytes / map.value_size / map.thread_count;
    return map;
}

static void parts_fit_their_offsets_or_the_ring_is_refused(void **state)
{
    unsigned refused = 0;
    uint64_t seed = 1, bytes;
    struct error error;
    (void)state;

    for (unsigned i = 0; i < 20000; i++) {
        struct map map = random_ring(&seed, 32);

        if (ring_measure(&map, &bytes, &error)) {
            assert_non_null(strstr(error.text, "the limit is 3584 MiB"));
            refused++;
            continue;
        }
        struct ring_shape shape = ring_shape_of(&map);
        uint64_t data = (uint64_t)shape.home_count * (shape.home_bytes + shape.segment_bytes) +
                        shape.common_bytes + shape.segment_bytes;

        assert_int_equal(bytes, shape.data_offset + data);
        assert_in_range(bytes, 1, MAP_RINGS_LIMIT);
        assert_in_range(shape.home_count, 0, RING_MAX_SHARDS - 1);
        assert_in_range(shape.batch_bytes, 1, shape.segment_bytes);
        assert_in_range(shape.counts_offset + data / shape.segment_bytes * 4, 0, shape.data_offset);
    }
    assert_in_range(refused, 10, 2000);
}

struct taking {
    uint32_t size, next;
};

static bool take_in_order(void *context, const void *data, uint32_t size)
{
    struct taking *taking = context;

    assert_int_equal(size, taking->size);
    for (uint32_t i = 0; i < size; i++)
        assert_true(((const uint8_t *)data)[i] == (uint8_t)taking->next);
    taking->next++;
    return true;
}

static uint32_t fill(const struct map *map, uint8_t *ring, uint32_t size, uint32_t first)
{
    uint32_t count = 0;

    for (uint32_t record; (record = ring_reserve(map, ring, size, 0)); count++) {
        memset(ring + record, (uint8_t)(first + count), size);
        ring_commit(map, ring, record, false);
    }
    return count;
}

static void every_lap_holds_what_was_declared(void **state)
{
    uint64_t seed = 2;
    (void)state;

    for (unsigned i = 0; i < 60; i++) {
        struct map map = random_ring(&seed, 14);
        uint8_t *ring = calloc(1, ring_shape_of(&map).bytes);
        struct taking taking = {.size = i % 2 ? map.record_min : map.record_max};
        uint32_t declared = map.type == MAP_RINGBUF
                                ? map.max_entries / (8 + round_up(taking.size, 8))
                                : map.max_entries * map.thread_count;
        struct ring_drain *drain;

        assert_int_equal(ring_drain_open_memory(&map, ring, &drain, NULL), 0);
        for (unsigned lap = 0; lap < 3; lap++) {
            uint32_t count = fill(&map, ring, taking.size, taking.next);

            assert_true(count >= declared);
            assert_in_range(ring_query(&map, ring, RING_WAITING), (uint64_t)count * taking.size,
                            UINT32_MAX);
            assert_int_equal(ring_drain_records(drain, take_in_order, &taking, NULL), count);
            assert_int_equal(ring_query(&map, ring, RING_WAITING), 0);
            assert_int_equal(ring_query(&map, ring, RING_CONSUMED),
                             ring_query(&map, ring, RING_PRODUCED));
        }
        ring_drain_close(drain, true);
        free(ring);
    }
}

static void positions_and_counts_may_wrap_round(void **state)
{
    struct map map = {
        .type = MAP_RINGBUF, .max_entries = 1 << 20, .record_min = 16, .record_max = 16};
    struct ring_shape shape = ring_shape_of(&map);
    struct ring_shard shard = ring_shard_make(&shape, 0);
    uint32_t *counts = calloc(1, shape.data_offset),
             segments = shape.home_bytes / shape.segment_bytes;
    uint64_t wrap = UINT64_C(1) << 44, start = wrap - shape.segment_bytes;
    struct ring_writer_line line = {start / RING_UNIT, .claimed = 100};
    (void)state;

    shard.tail = shard.whole = start;
    counts[0] = 800 - 24;
    counts[segments] = 24;
    counts[segments - 1] = -1;
    assert_int_equal(ring_shard_head(&shard, &line), wrap + 800);
    assert_int_equal(ring_shard_observe(&shard, &shape, counts, wrap + 800), 0);
    assert_int_equal(shard.whole, start);
    counts[segments - 1]++;
    assert_int_equal(ring_shard_observe(&shard, &shape, counts, wrap + 800), 0);
    assert_int_equal(shard.whole, wrap + 800);
    line.claimed += shape.home_bytes;
    assert_int_equal(ring_shard_head(&shard, &line), start + shape.home_bytes);
    free(counts);
}

static bool read_all_of_it(void *sum, const void *data, uint32_t size)
{
    *(uint64_t *)sum = hash_bytes(*(uint64_t *)sum, data, size);
    return true;
}

static void a_damaged_ring_gives_an_error_or_no_more_than_it_holds(void **state)
{
    struct map map = {.name = "ring", .type = MAP_RINGBUF, .max_entries = 2000, .record_max = 16};
    struct ring_shape shape = ring_shape_of(&map);
    uint64_t seed = 3, sum = 0;
    unsigned errors = 0;
    struct error error;
    (void)state;

    for (unsigned i = 0; i < 500; i++) {
        uint8_t *ring = calloc(1, shape.bytes);
        struct ring_drain *drain;

        fill(&map, ring, 16, 0);
        for (unsigned j = 0; j < 4; j++)
            ring[random_below(&seed, i % 2 ? shape.bytes : shape.data_offset)] = random_next(&seed);
        assert_int_equal(ring_drain_open_memory(&map, ring, &drain, NULL), 0);

        int64_t count = ring_drain_records(drain, read_all_of_it, &sum, &error);
        assert_true(count >= 0 ? count < shape.bytes / 8
                               : strstr(error.text, "wrote over") != NULL);
        errors += count == -EILSEQ;
        ring_drain_close(drain, true);
        free(ring);
    }
    assert_true(errors > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parts_fit_their_offsets_or_the_ring_is_refused),
        cmocka_unit_test(every_lap_holds_what_was_declared),
        cmocka_unit_test(positions_and_counts_may_wrap_round),
        cmocka_unit_test(a_damaged_ring_gives_an_error_or_no_more_than_it_holds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
