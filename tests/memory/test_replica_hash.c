/* A replica's hash maps, whose service runs on the emulator. */
#include "abi/hash_chain.h"
#include "memory/rig.h"

static const uint8_t counter[] = {CELL_ADD64, CELL_ADD64};

static struct map *add_hash(uint32_t entries, bool copied, bool pinned)
{
    struct map *map = rig_add(MAP_GPU_HASH, sizeof(uint64_t), entries);

    map->cells = counter;
    map->wants_copies = copied;
    map->deleted_from = pinned;
    return map;
}

static void start_with_service(void)
{
    struct service service = {0};

    map_set_add_own(&rig.set, false);
    rig_start();
    assert_ok(service_load(&service, &rig.driver, &rig.set, BACKEND_BY_GPU), &service.obstacle);
    replica_adopt_service(rig.replica, &service);
}

static struct hash_view view_of(const struct map *map)
{
    return hash_view_of(map, rig_device(0));
}

static int try_update(const struct map *map, uint32_t key)
{
    struct map_request request = {REQUEST_UPDATE, 1, 0, &key, &(uint64_t){1}, &(int32_t){0}};

    return replica_serve(rig.replica, map, &request, &rig.error);
}

TEST(lookups_need_no_kernel)
{
    const struct map *map = add_hash(200, false, false);

    rig_start();
    struct hash_view view = view_of(map);
    for (uint32_t i = 0, key = 0; i < 200; i++, key += i * 77)
        assert_int_equal(hash_update(&view, &key, &(uint64_t){key + 1}, HASH_ANY), 0);
    for (uint32_t i = 0, key = 0; i < 200; i++, key += i * 77)
        assert_int_equal(rig_get(map, key), key + 1);
    assert_int_equal(rig_ask(map, REQUEST_LOOKUP, 1, &(uint64_t){0}, 0), -ENOENT);
    assert_int_equal(try_update(map, 1), -ENOTSUP);
}

TEST(a_key_is_found_again_after_its_node_was_reused)
{
    const struct map *map = add_hash(1, false, false);
    uint32_t key = 7;

    rig_start();
    struct hash_view view = view_of(map);
    for (uint64_t round = 1; round < 300; round++, key ^= round % 3 == 0) {
        assert_int_equal(hash_update(&view, &key, &round, HASH_ANY), 0);
        assert_int_equal(rig_ask(map, REQUEST_LOOKUP, key ^ 1, &(uint64_t){0}, 0), -ENOENT);
        assert_int_equal(rig_get(map, key), round);
        assert_int_equal(rig_get(map, key), round);
        assert_int_equal(hash_delete(&view, &key), 0);
    }
}

TEST(a_chain_in_a_circle_ends_the_lookup)
{
    const struct map *map = add_hash(4, false, true);
    uint32_t key = 0;

    rig_start();
    struct hash_view view = view_of(map);
    assert_int_equal(hash_update(&view, &key, &(uint64_t){1}, HASH_ANY), 0);
    uint32_t link = hash_find(&view, &key) + 1;
    hash_follow(&view, link)->next = link;
    hash_follow(&view, link)->key[0].tag = 0;

    struct map_request request = {REQUEST_LOOKUP, 1, 0, &key, &(uint64_t){0}, &(int32_t){0}};
    assert_int_equal(replica_serve(rig.replica, map, &request, &rig.error), -EBUSY);
    assert_non_null(strstr(rig.error.text, "'tested'"));
}

static struct {
    __typeof__(rig.driver.copy_to_host_async) copy;
    struct hash_view view;
    struct hash_node *node;
} meddler;

/* Once the node has been read, probes delete its key and give it to another. */
static cu_result copy_and_reuse_node(void *to, cu_address from, size_t size, cu_stream stream)
{
    if (meddler.node && from == (cu_address)meddler.view.values) {
        meddler.node->key[0] = (struct hash_key_word){2, meddler.node->key[0].tag + 32};
        memset(meddler.view.values, 0xff, map_bytes(meddler.view.map));
        meddler.node = NULL;
    }
    return meddler.copy(to, from, size, stream);
}

TEST(an_image_gives_no_key_the_value_of_another)
{
    const struct map *map = add_hash(4, false, true);
    uint32_t key = 1;

    rig_start();
    meddler.view = view_of(map);
    assert_int_equal(hash_update(&meddler.view, &key, &(uint64_t){1}, HASH_ANY), 0);
    meddler.copy = rig.driver.copy_to_host_async;
    rig.driver.copy_to_host_async = copy_and_reuse_node;

    uint8_t *image = malloc(rig.set.primary_bytes);
    struct hash_view copied = hash_view_of(map, image);

    assert_ok(replica_read_map(rig.replica, map, image, &rig.error), &rig.error);
    assert_int_equal(hash_find(&copied, &key), hash_find(&meddler.view, &key));
    meddler.node = hash_follow(&meddler.view, hash_find(&meddler.view, &key) + 1);
    assert_ok(replica_read_map(rig.replica, map, image, &rig.error), &rig.error);
    assert_null(meddler.node);
    assert_int_equal(hash_find(&copied, &key), -ENOENT);
    free(image);
}

enum { ENTRIES = 12, KEYS = 16, MOST_KEYS = 6 };

/* 0 stands for an absent key. */
static int apply_to_model(uint64_t *model, const struct map_request *request, uint32_t key,
                          uint64_t value)
{
    bool present = model[key];

    if (request->operation == REQUEST_UPDATE && present && request->flags == REQUEST_NOEXIST)
        return -EEXIST;
    if (!present && (request->operation != REQUEST_UPDATE || request->flags == REQUEST_EXIST))
        return -ENOENT;
    if (request->operation != REQUEST_LOOKUP)
        model[key] = request->operation == REQUEST_UPDATE ? value : 0;
    return 0;
}

static void ask_at_random(const struct map *map, uint64_t *model, uint64_t *seed)
{
    uint32_t keys[MOST_KEYS];
    uint64_t values[MOST_KEYS];
    int32_t results[MOST_KEYS];
    struct map_request request = {.keys = keys, .values = values, .results = results};

    request.operation = random_below(seed, 3);
    request.flags = random_below(seed, 3);
    request.count = 1 + random_below(seed, MOST_KEYS);
    for (size_t i = 0; i < request.count; i++) {
        keys[i] = random_below(seed, ENTRIES);
        values[i] = random_next(seed) | 1;
    }
    assert_ok(replica_serve(rig.replica, map, &request, &rig.error), &rig.error);
    for (size_t i = 0; i < request.count; i++) {
        assert_int_equal(results[i], apply_to_model(model, &request, keys[i], values[i]));
        if (request.operation == REQUEST_LOOKUP)
            assert_int_equal(values[i], model[keys[i]]);
    }
}

static void add_to_copy(const struct map *map, uint64_t *model, uint64_t *seed)
{
    struct hash_view view = view_of(map);
    uint32_t key = random_below(seed, ENTRIES);
    int32_t number = hash_find(&view, &key);

    if (number >= 0 && map->layout.copies) {
        ((uint64_t *)rig_copy(map, random_below(seed, map->layout.copies)))[number] += 2;
        model[key] += 2;
    }
}

TEST(random_requests_agree_with_a_model)
{
    const struct map *maps[] = {add_hash(KEYS, true, false), add_hash(KEYS, false, true)};
    uint64_t seed = 3, models[2][KEYS] = {0};

    start_with_service();
    for (unsigned step = 0; step < 200; step++) {
        ask_at_random(maps[step % 2], models[step % 2], &seed);
        add_to_copy(maps[step % 2], models[step % 2], &seed);
        if (step % 8 == 0)
            replica_mark_deleted(rig.replica);
        if (step % 8 == 4)
            assert_ok(replica_release_marked(rig.replica, &rig.error), &rig.error);
    }
    assert_int_equal(standin_context_waits(), 0);
}

TEST(deleted_nodes_return_once_released)
{
    const struct map *map = add_hash(1, false, false);

    start_with_service();
    for (uint32_t key = 0; key < map->layout.value_count + 10; key++) {
        rig_put(map, key, key);
        assert_int_equal(rig_ask(map, REQUEST_DELETE, key, NULL, 0), 0);
        if (key % 10 == 9) {
            assert_int_equal(replica_mark_deleted(rig.replica), 10);
            assert_ok(replica_release_marked(rig.replica, &rig.error), &rig.error);
        }
    }
    rig_put(map, 1, 5);
    assert_int_equal(rig_ask(map, REQUEST_UPDATE, 2, &(uint64_t){0}, REQUEST_ANY), -E2BIG);

    /* A write that cannot run holds up no read. */
    standin_hang();
    assert_int_equal(try_update(map, 1), -ETIMEDOUT);
    assert_int_equal(rig_get(map, 1), 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(lookups_need_no_kernel),
        RIG_TEST(a_key_is_found_again_after_its_node_was_reused),
        RIG_TEST(a_chain_in_a_circle_ends_the_lookup),
        RIG_TEST(an_image_gives_no_key_the_value_of_another),
        RIG_TEST(random_requests_agree_with_a_model),
        RIG_TEST(deleted_nodes_return_once_released),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
