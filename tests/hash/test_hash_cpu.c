#include "hash/audit.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/util.h"
#include "hash/model.h"

enum placement { PLAIN, PINNED, ON_HOST, PLACEMENTS };

struct table {
    struct map map;
    struct hash_view view;
};

/* The index and the values are allocations of their own, so that a sanitiser sees any stray. */
static void table_open(struct table *table, enum placement placement, uint32_t key_size,
                       uint32_t value_size, uint32_t max_entries)
{
    struct map *map = &table->map;
    uint32_t value_count, index_bytes;

    *map = (struct map){.type = MAP_HASH,
                        .key_size = key_size,
                        .value_size = value_size,
                        .max_entries = max_entries,
                        .deleted_from = placement == PINNED,
                        .used_on_host = placement == ON_HOST};
    assert_int_equal(hash_measure(map, &value_count, &index_bytes, NULL), 0);
    map->layout = (struct map_layout){.value_count = value_count, .index_bytes = index_bytes};
    table->view = (struct hash_view){map, hash_shape_of(map), calloc(1, map->layout.index_bytes),
                                     calloc(1, map_bytes(map))};
}

static void table_close(struct table *table)
{
    free(table->view.index);
    free(table->view.values);
}

static int update(const struct table *table, uint32_t key, uint32_t value, uint64_t flags)
{
    uint32_t pin = hash_pin(&table->view);
    int status = hash_update(&table->view, &key, &value, flags);

    hash_unpin(&table->view, pin);
    return status;
}

static int erase(const struct table *table, uint32_t key)
{
    uint32_t pin = hash_pin(&table->view);
    int status = hash_delete(&table->view, &key);

    hash_unpin(&table->view, pin);
    return status;
}

static void act_on_both(const struct hash_view *view, struct model *model, uint64_t *seed)
{
    static const uint64_t flags[] = {0, 0, 1, 1, 2, 3, 4, UINT64_C(1) << 32};
    uint8_t key[HASH_MAX_KEY_BYTES], value[MODEL_VALUE_BYTES], stamp = random_next(seed);
    uint32_t number = random_below(seed, MODEL_KEYS), pin = hash_pin(view);
    uint64_t flag = flags[random_below(seed, ARRAY_COUNT(flags))];

    model_key(view->map, number, key);
    model_value(view->map, stamp, value);
    if (random_below(seed, 3))
        assert_int_equal(hash_update(view, key, value, flag),
                         model_update(model, number, stamp, flag));
    else
        assert_int_equal(hash_delete(view, key), model_delete(model, number));
    hash_unpin(view, pin);
}

static void behaves_as_in_linux(void **state)
{
    static const uint32_t key_sizes[] = {1, 3, 4, 8, 13, 64}, entries[] = {1, 5, 90, 200};

    (void)state;
    for (uint64_t round = 0, seed = 1; round < 36; round++) {
        struct model model = {.max_entries = entries[random_below(&seed, ARRAY_COUNT(entries))]};
        struct table table;

        table_open(&table, round % PLACEMENTS, key_sizes[round / 6], 1 + random_below(&seed, 40),
                   model.max_entries);
        for (unsigned i = 0; i < 3000; i++)
            act_on_both(&table.view, &model, &seed);
        assert_true(model_agrees(&model, &table.view));
        assert_int_equal(audit_hash(&table.view), model.count);
        table_close(&table);
    }
}

static void refuses_bad_sizes(void **state)
{
    static const struct {
        uint32_t key_size, value_size, max_entries;
        int code;
        const char *text;
    } cases[] = {
        {0, 4, 1, EINVAL, "keys of 0 bytes"},
        {65, 4, 1, E2BIG, "keys of 65 bytes; they must have 1 to 64"},
        {4, 0, 1, EINVAL, "is empty"},
        {4, 4, 0, EINVAL, "is empty"},
        {4, 4, 30000000, E2BIG, "1024 MiB"},
        {64, 4, UINT32_MAX, E2BIG, "1024 MiB"},
        {4, UINT32_MAX, UINT32_MAX, E2BIG, "1024 MiB"},
        {4, UINT32_MAX, 1, E2BIG, "1024 MiB"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        struct map map = {.type = MAP_GPU_HASH,
                          .key_size = cases[i].key_size,
                          .value_size = cases[i].value_size,
                          .max_entries = cases[i].max_entries};
        struct error error;
        uint32_t values, bytes;

        assert_int_equal(hash_measure(&map, &values, &bytes, &error), -cases[i].code);
        assert_non_null(strstr(error.text, cases[i].text));
    }
}

static void deleting_while_iterating_misses_nothing(void **state)
{
    struct table table;
    uint32_t key, seen = 0;

    (void)state;
    table_open(&table, ON_HOST, 4, 4, 500);
    for (uint32_t i = 0; i < 500; i++)
        assert_int_equal(update(&table, i * i, i, HASH_IF_NEW), 0);
    for (; hash_next_key(&table.view, seen ? &key : NULL, &key) >= 0; seen++)
        assert_int_equal(erase(&table, key), 0);
    assert_int_equal(seen, 500);
    assert_int_equal(audit_hash(&table.view), 0);
    table_close(&table);
}

/* With as few spare nodes as a large map has, so that each is used many times. */
static void refilling_with_new_keys_loses_nothing(void **state)
{
    enum { ENTRIES = 512 };

    (void)state;
    for (enum placement placement = 0; placement < PLACEMENTS; placement++) {
        struct table table;

        table_open(&table, placement, 4, 4, ENTRIES);
        table.view.shape.node_count = min_u64(table.view.shape.node_count, 4 * ENTRIES);
        for (uint64_t seed = 1, round = 0; round < 40; round++) {
            uint32_t keys[ENTRIES];

            for (uint32_t i = 0; i < ENTRIES; i++) {
                keys[i] = random_next(&seed) * ENTRIES + i;
                assert_int_equal(update(&table, keys[i], i, HASH_IF_NEW), 0);
            }
            for (uint32_t i = 0; i < ENTRIES; i++)
                assert_int_equal(erase(&table, keys[i]), 0);
        }
        audit_hash(&table.view);
        table_close(&table);
    }
}

/* As when a peer dies in a probe: the spare nodes run out, and nothing that it held is touched. */
static void a_pin_keeps_deleted_values(void **state)
{
    struct table table;
    uint32_t key = 0;
    int status;

    (void)state;
    table_open(&table, PINNED, 4, 4, 4);
    assert_int_equal(update(&table, key, 77, HASH_ANY), 0);

    uint32_t pin = hash_pin(&table.view);
    const uint8_t *held = hash_value(&table.view, hash_find(&table.view, &key));
    do
        assert_int_equal(erase(&table, key), 0);
    while (!(status = update(&table, ++key, 0, HASH_IF_NEW)));
    assert_int_equal(status, -EBUSY);
    assert_in_range(key, table.view.shape.node_count * 9 / 10, table.view.shape.node_count);
    assert_int_equal(*held, 77);
    hash_unpin(&table.view, pin);
    assert_int_equal(update(&table, key, 0, HASH_IF_NEW), 0);
    assert_int_equal(audit_hash(&table.view), 1);
    table_close(&table);
}

static void scribble(const struct hash_view *view, uint64_t *seed)
{
    uint32_t *words = (uint32_t *)view->index;

    for (unsigned i = 0, count = 1u << random_below(seed, 11); i < count; i++) {
        uint32_t word = random_next(seed);

        if (random_below(seed, 4))
            word = (word & HASH_LINK_FROZEN) | word % (view->shape.node_count + 3);
        words[random_below(seed, view->shape.requests_at / 4)] = word;
    }
}

static void survives_scribbles(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 2; round < 60; round++) {
        struct hash_cursor cursor = {0};
        struct table table;
        bool seen[UINT8_MAX + 1] = {0};
        uint8_t key;

        table_open(&table, PLAIN, 1, 4, 60);
        table.map.deleted_from = round % 2;
        for (uint32_t i = 0; i < 50; i++)
            update(&table, i * 5, i, HASH_ANY);
        scribble(&table.view, &seed);
        for (uint32_t i = 0; i < 20; i++) {
            assert_true(update(&table, random_next(&seed), i, i % 3) <= 0);
            assert_true(erase(&table, random_next(&seed)) <= 0);
        }
        for (int32_t number; (number = hash_next(&table.view, &cursor, &key)) >= 0;) {
            assert_in_range(number, 0, table.view.shape.node_count - 1);
            assert_false(seen[key]);
            seen[key] = true;
        }
        assert_in_range(hash_count(&table.view), 0, 60);
        table_close(&table);
    }
}

struct worker {
    const struct table *table;
    uint64_t seed;
    int32_t gained, failed;
};

enum { CONTESTED_KEYS = 3 };

static void *work(void *argument)
{
    struct worker *worker = argument;

    for (unsigned i = 0; i < 4000; i++) {
        uint32_t key = random_below(&worker->seed, CONTESTED_KEYS);
        int status = update(worker->table, key, key, HASH_IF_NEW);

        /* A thread that is descheduled while it holds a place can outlast another's rounds. */
        worker->failed += status && status != -EEXIST && status != -EBUSY;
        worker->gained += !status;
        worker->gained -= !erase(worker->table, random_below(&worker->seed, CONTESTED_KEYS));
    }
    return NULL;
}

static void threads_keep_the_count_exact(void **state)
{
    struct worker workers[4];
    pthread_t threads[ARRAY_COUNT(workers)];
    struct table table;
    int32_t gained = 0;

    (void)state;
    table_open(&table, ON_HOST, 4, 4, CONTESTED_KEYS);
    for (size_t i = 0; i < ARRAY_COUNT(workers); i++) {
        workers[i] = (struct worker){&table, .seed = i};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < ARRAY_COUNT(workers); i++) {
        pthread_join(threads[i], NULL);
        gained += workers[i].gained;
    }
    for (size_t i = 0; i < ARRAY_COUNT(workers); i++)
        assert_int_equal(workers[i].failed, 0);
    assert_int_equal(audit_hash(&table.view), gained);
    table_close(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(behaves_as_in_linux),
        cmocka_unit_test(refuses_bad_sizes),
        cmocka_unit_test(deleting_while_iterating_misses_nothing),
        cmocka_unit_test(refilling_with_new_keys_loses_nothing),
        cmocka_unit_test(a_pin_keeps_deleted_values),
        cmocka_unit_test(survives_scribbles),
        cmocka_unit_test(threads_keep_the_count_exact),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
