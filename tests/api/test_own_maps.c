/* Maps of the caller's own, on the stand-in driver. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <warpbee/warpbee.h>

#include "standin/controls.h"
#include "support/test.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CONTEXT_TEST(name) cmocka_unit_test_setup_teardown(name, open_context, close_context)

#define assert_done(call)                      \
    do {                                       \
        if (call)                              \
            fail_msg("%s", wbee_last_error()); \
    } while (0)

#define assert_refused(call, code, cause)                                 \
    do {                                                                  \
        assert_int_equal(call, -(code));                                  \
        if (!strstr(wbee_last_error(), cause))                            \
            fail_msg("'%s' does not say '%s'", wbee_last_error(), cause); \
    } while (0)

enum { KEYS = 5 };

static const struct wbee_map_options usual = {sizeof usual, "mine", WBEE_MAP_ARRAY, 8, KEYS, 0};
static CUcontext context;
static struct wbee_map *map;

static int open_context(void **state)
{
    (void)state;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
           wbee_map_create(&usual, &map);
}

static int close_context(void **state)
{
    (void)state;
    wbee_map_destroy(map);
    wbee_trim();
    return cuCtxSetCurrent(NULL) || cuDevicePrimaryCtxRelease_v2(0);
}

static uint64_t *values_of(const struct wbee_map *of)
{
    struct wbee_map_info info = {.size = sizeof info};

    assert_done(wbee_map_get_info(of, &info));
    return (uint64_t *)info.device_address;
}

TEST(single_keys_behave_as_in_linux)
{
    uint32_t key = KEYS - 1, past = KEYS, next;
    uint64_t value = 11;

    assert_int_equal(wbee_map_last_path(map), WBEE_PATH_NONE);
    assert_done(wbee_map_update(map, &key, &value, WBEE_EXIST));
    values_of(map)[key] *= 2;
    assert_done(wbee_map_lookup(map, &key, &value));
    assert_refused(wbee_map_lookup(map, &past, &value), ENOENT, "key 5 is past the end");
    assert_int_equal(value, 22);
    assert_refused(wbee_map_update(map, &past, &value, WBEE_ANY), E2BIG, "has 5 entries");
    assert_refused(wbee_map_update(map, &key, &value, WBEE_NOEXIST), EEXIST, "every key exists");
    assert_refused(wbee_map_update(map, &key, &value, 4), EINVAL, "flags");
    assert_refused(wbee_map_delete(map, &key), EINVAL, "is an array");
    assert_refused(wbee_map_lookup(map, NULL, &value), EINVAL, "wbee_map_lookup was given a NULL");

    assert_refused(wbee_map_next_key(map, &key, &next), ENOENT, "no more keys");
    assert_done(wbee_map_next_key(map, &past, &next));
    assert_done(wbee_map_next_key(map, &next, &next));
    assert_int_equal(next, 1);
}

TEST(a_batch_ends_at_its_first_bad_key)
{
    uint32_t keys[] = {3, 1, KEYS, 2}, count = 4, position = 0;
    uint64_t values[] = {30, 10, 50, 20};
    bool found[4];

    assert_refused(wbee_map_update_batch(map, keys, values, &count, WBEE_ANY), E2BIG, "key 5");
    assert_int_equal(count, 2);
    assert_done(wbee_map_lookup_keys(map, keys, values, found, 4));
    assert_memory_equal(values, ((uint64_t[]){30, 10, 0, 0}), sizeof values);
    assert_memory_equal(found, ((bool[]){true, true, false, true}), sizeof found);

    count = 3;
    assert_done(wbee_map_lookup_batch(map, &position, keys, values, &count));
    assert_int_equal(values[1], 10);
    assert_int_equal(wbee_map_lookup_batch(map, &position, keys, values, &count), -ENOENT);
    assert_true(count == 2 && keys[0] == 3 && values[0] == 30);
    assert_int_equal(wbee_map_lookup_batch(map, &position, keys, values, &count), -ENOENT);
    assert_int_equal(count, 0);
}

TEST(a_snapshot_stays_as_it_was_taken)
{
    struct wbee_snapshot *snapshot = NULL;
    uint32_t key = 2;

    values_of(map)[key] = 7;
    assert_done(wbee_snapshot_take(map, WBEE_FRESH, &snapshot));
    values_of(map)[key] = 8;
    wbee_map_destroy(map);
    wbee_trim();
    map = NULL;
    assert_int_equal(*(const uint64_t *)wbee_snapshot_lookup(snapshot, &key), 7);
    assert_ptr_equal(wbee_snapshot_entry(snapshot, 4, &key),
                     wbee_snapshot_lookup(snapshot, &(int){4}));
    assert_int_equal(key, 4);
    assert_null(wbee_snapshot_lookup(snapshot, &(uint32_t){KEYS}));
    assert_null(wbee_snapshot_entry(snapshot, KEYS, NULL));
    wbee_snapshot_free(snapshot);
}

TEST(structures_may_be_older_or_newer)
{
    struct {
        struct wbee_map_options known;
        uint64_t later;
    } newer = {usual, 1};
    struct wbee_map_info older = {.size = offsetof(struct wbee_map_info, type), .type = 77};
    struct wbee_map *other = NULL;

    newer.known.size = sizeof newer;
    assert_refused(wbee_map_create(&newer.known, &other), E2BIG, "does not know");
    newer.later = 0;
    assert_done(wbee_map_create(&newer.known, &other));
    assert_done(wbee_map_get_info(other, &older));
    assert_string_equal(older.name, "mine");
    assert_int_equal(older.type, 77);
    wbee_map_destroy(other);
    newer.known.size = 0;
    assert_refused(wbee_map_create(&newer.known, &other), EINVAL, "sizeof");
}

TEST(bad_maps_are_refused)
{
    struct wbee_map_options hash = usual, empty = usual, huge = usual;
    struct wbee_map *other;

    hash.type = 1;
    empty.max_entries = 0;
    huge.max_entries = UINT32_MAX;
    assert_refused(wbee_map_create(&hash, &other), ENOTSUP, "not 1");
    assert_refused(wbee_map_create(&empty, &other), EINVAL, "empty");
    assert_refused(wbee_map_create(&huge, &other), E2BIG, "past the limit");
    cuCtxSetCurrent(NULL);
    assert_refused(wbee_map_create(&usual, &other), ENODEV, "no CUDA context");
}

TEST(a_destroyed_maps_memory_serves_the_next)
{
    uint64_t *values = values_of(map);
    unsigned waits = standin_context_waits();

    values[1] = 5;
    wbee_map_destroy(map);
    assert_done(wbee_map_create(&usual, &map));
    assert_ptr_equal(values_of(map), values);
    assert_int_equal(values[1], 0);
    assert_int_equal(standin_context_waits(), waits);
}

TEST(a_map_outlives_its_context_harmlessly)
{
    struct wbee_map *stale = map;
    uint64_t value;

    cuDevicePrimaryCtxRelease_v2(0);
    assert_refused(wbee_map_lookup(stale, &(int){0}, &value), ENODEV, "has ended");
    cuDevicePrimaryCtxRetain(&context, 0);
    assert_refused(wbee_map_lookup(stale, &(int){0}, &value), ENODEV, "has ended");
    wbee_map_destroy(stale);
    assert_done(wbee_map_create(&usual, &map));
    assert_done(wbee_map_lookup(map, &(int){0}, &value));
}

/* Returns NULL if all went well and the thread is still without a context. */
static void *count_up(void *key)
{
    CUcontext current = context;
    uint64_t value = 0;

    while (value < 100)
        if (wbee_map_lookup(map, key, &value) || (value++, wbee_map_update(map, key, &value, 0)))
            return key;
    cuCtxGetCurrent(&current);
    return current;
}

TEST(threads_share_a_map_during_a_capture)
{
    uint32_t keys[] = {0, 1, 2};
    unsigned waits = standin_context_waits();
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    struct wbee_map *other = NULL;
    pthread_t threads[3];
    CUstream stream;
    CUgraph graph;
    void *failed;

    assert_false(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    assert_false(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (size_t i = 0; i < 3; i++)
        assert_false(pthread_create(&threads[i], NULL, count_up, &keys[i]));
    assert_done(wbee_map_create(&usual, &other));
    wbee_map_destroy(other);
    for (size_t i = 0; i < 3; i++) {
        assert_false(pthread_join(threads[i], &failed) || failed);
        assert_int_equal(values_of(map)[i], 100);
    }
    assert_int_equal(cuStreamEndCapture(stream, &graph), CUDA_SUCCESS);
    assert_int_equal(standin_context_waits(), waits);
    cuThreadExchangeStreamCaptureMode(&mode);
    assert_int_equal(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(single_keys_behave_as_in_linux),
        CONTEXT_TEST(a_batch_ends_at_its_first_bad_key),
        CONTEXT_TEST(a_snapshot_stays_as_it_was_taken),
        CONTEXT_TEST(structures_may_be_older_or_newer),
        CONTEXT_TEST(bad_maps_are_refused),
        CONTEXT_TEST(a_destroyed_maps_memory_serves_the_next),
        CONTEXT_TEST(a_map_outlives_its_context_harmlessly),
        CONTEXT_TEST(threads_share_a_map_during_a_capture),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
