/* Ids, between real processes. */
#include "buffer/device_rig.h"
#include "buffer/peer.h"
#include "buffer/share_id.h"

#define ASK(peer, name, ...) peer_ask(peer, (struct order){.verb = ORDER_##name, __VA_ARGS__})

static const int placements[] = {0, WBEE_ON_DEVICE(0), WBEE_ON_DEVICE(1)};

/* NOLINTBEGIN(bugprone-macro-parentheses): a declarator. */
#define for_each_placement(place) \
    for (const int *place = placements; place < placements + ARRAY_COUNT(placements); place++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void assert_answer(struct answer answer, int code, const char *cause)
{
    if (answer.status != -code || !strstr(answer.error, cause))
        fail_msg("the peer says %d '%s', not %d '%s'", answer.status, answer.error, -code, cause);
}

#define assert_obeys(peer, ...) assert_answer(ASK(peer, __VA_ARGS__), 0, "")

TEST(both_sides_see_each_others_bytes)
{
    struct peer peer = peer_start(NULL);

    for_each_placement (place) {
        struct wbee_buffer *buffer = created(MIB + 3, *place);
        struct wbee_buffer_id id = id_of(buffer);
        struct answer answer = ASK(peer, OPEN, .id = id);

        assert_answer(answer, 0, "");
        assert_int_equal(answer.device, wbee_buffer_device(buffer));
        assert_memory_equal(&answer.id, &id, sizeof id);
        assert_done(fill(buffer, 1));
        assert_obeys(peer, COMPARE, .seed = 1);
        assert_obeys(peer, FILL, .seed = 2);
        assert_true(holds(buffer, 2));
        assert_obeys(peer, DESTROY);
        assert_done(wbee_buffer_check(buffer));
        wbee_buffer_destroy(buffer);
    }
    peer_end(peer);
}

TEST(views_of_one_allocation_open_and_close_apart)
{
    uint8_t *pool = device_memory(2 * MIB);
    struct wbee_buffer *first = wrapped(pool + 513, 1000), *second = wrapped(pool + 1513, MIB);
    struct peer peer = peer_start(NULL);

    pool[512] = pool[1513 + MIB] = 9;
    assert_obeys(peer, OPEN, .id = id_of(first));
    assert_obeys(peer, OPEN, .slot = 1, .id = id_of(second));
    assert_obeys(peer, FILL, .seed = 1);
    assert_obeys(peer, DESTROY);
    assert_obeys(peer, FILL, .slot = 1, .seed = 2);
    assert_true(holds(first, 1) && holds(second, 2));
    assert_true(pool[512] == 9 && pool[1513 + MIB] == 9);
    wbee_buffer_destroy(first);
    assert_obeys(peer, COMPARE, .slot = 1, .seed = 2);

    /* Once the exporter has noticed that its memory is gone, so do the others. */
    reuse_address(pool, 2 * MIB);
    assert_refused(wbee_buffer_check(second), ESTALE, "was freed");
    assert_answer(ASK(peer, FILL, .slot = 1), ESTALE, "has freed it");
    peer_end(peer);
    wbee_buffer_destroy(second);
    free_device_memory(pool);
}

TEST(an_exporter_opens_its_own_id)
{
    for_each_placement (place) {
        struct wbee_buffer *buffer = created(KIB, *place), *none;
        struct wbee_buffer_id id = id_of(buffer);
        struct wbee_buffer *again = opened(id), *third = opened(id_of(again));

        assert_ptr_equal(wbee_buffer_address(third), wbee_buffer_address(buffer));
        wbee_buffer_destroy(third);
        assert_done(fill(again, 3));
        assert_true(holds(buffer, 3));
        wbee_buffer_destroy(buffer);
        assert_refused(fill(again, 4), ESTALE, "has freed it");
        assert_refused(wbee_buffer_open(&id, &none), ESTALE, "has freed it");
        wbee_buffer_destroy(again);
    }
}

TEST(a_freed_buffer_is_stale_even_if_another_has_its_place)
{
    struct peer peer = peer_start(NULL);

    for_each_placement (place) {
        struct wbee_buffer_id id = ASK(peer, CREATE, .placement = *place).id;
        struct wbee_buffer *buffer = opened(id), *none;
        struct wbee_region *region;

        assert_obeys(peer, DESTROY);
        struct wbee_buffer *successor = opened(ASK(peer, CREATE, .placement = *place).id);

        assert_refused(fill(buffer, 1), ESTALE, "has freed it");
        assert_refused(acquire(buffer, USE(PINNED), &region), ESTALE, "has freed it");
        assert_refused(wbee_buffer_open(&id, &none), ESTALE, "has freed it");
        assert_done(fill(successor, 2));
        assert_obeys(peer, COMPARE, .seed = 2);
        wbee_buffer_destroy(buffer);
        wbee_buffer_destroy(successor);
        assert_obeys(peer, DESTROY);
    }
    peer_end(peer);
}

TEST(a_dead_exporter_is_noticed_though_its_child_lives)
{
    for_each_placement (place) {
        struct peer peer = peer_start(NULL);
        struct wbee_buffer_id id = ASK(peer, CREATE, .placement = *place).id;
        struct wbee_buffer *buffer = opened(id), *none;

        assert_obeys(peer, FORK);
        assert_done(fill(buffer, 1));
        peer_kill(peer);
        assert_refused(fill(buffer, 2), EOWNERDEAD, "has ended");
        assert_refused(wbee_buffer_open(&id, &none), EOWNERDEAD, "has ended");
        wbee_buffer_destroy(buffer);
        assert_refused(wbee_buffer_open(&id, &none), EOWNERDEAD, "has ended");
        peer_end(peer);
        assert_refused(wbee_buffer_open(&id, &none), EOWNERDEAD, "has ended");
    }
}

TEST(a_dead_importer_costs_the_exporter_nothing)
{
    struct wbee_buffer *buffer = created(KIB, -1);
    struct peer dying = peer_start(NULL), living = peer_start(NULL);

    assert_obeys(dying, OPEN, .id = id_of(buffer));
    assert_obeys(living, OPEN, .id = id_of(buffer));
    peer_kill(dying);
    assert_obeys(living, FILL, .seed = 1);
    assert_true(holds(buffer, 1));
    peer_end(living);
    peer_end(dying);
    wbee_buffer_destroy(buffer);
}

TEST(the_buffers_of_one_exporter_take_one_descriptor)
{
    struct peer peer = peer_start(NULL);
    struct wbee_buffer *buffers[4];
    int before = count_descriptors();

    for (int i = 0; i < 4; i++)
        buffers[i] = opened(ASK(peer, CREATE, .slot = i).id);
    assert_int_equal(count_descriptors(), before + 1);
    for (int i = 0; i < 4; i++) {
        assert_done(wbee_buffer_check(buffers[i]));
        wbee_buffer_destroy(buffers[i]);
    }
    peer_end(peer);
}

static void assert_peer_cannot_open(char *variable, int code, const char *cause)
{
    struct wbee_buffer *buffer = created(KIB, WBEE_ON_DEVICE(1));
    struct peer peer = peer_start(variable);

    assert_answer(ASK(peer, OPEN, .id = id_of(buffer)), code, cause);
    peer_end(peer);
    wbee_buffer_destroy(buffer);
}

TEST(an_importer_needs_the_same_gpu)
{
    assert_peer_cannot_open("STANDIN_GPUS=90,90", ENODEV, "does not see");
    assert_peer_cannot_open("STANDIN_GPUS=", ENODEV, "no GPU");
    assert_peer_cannot_open("WARPBEE_GDR_ENABLED=0", ENODEV, "WARPBEE_GDR_ENABLED");
    assert_peer_cannot_open("STANDIN_FAULT=no-ipc", ENOTSUP, "cannot open the other process's");
}

TEST(a_failed_export_does_not_fail_the_create)
{
    struct wbee_buffer_id id;

    setenv("STANDIN_FAULT", "no-ipc", 1);
    struct wbee_buffer *late = created(KIB, -1);

    assert_done(fill(late, 1));
    assert_refused(wbee_buffer_get_id(late, &id), ENOTSUP, "cannot export");
    unsetenv("STANDIN_FAULT");
    struct wbee_buffer *early = created(KIB, -1);

    assert_done(wbee_buffer_get_id(late, &id));
    setenv("STANDIN_FAULT", "no-ipc", 1);
    assert_done(wbee_buffer_get_id(early, &id));
    wbee_buffer_destroy(late);
    wbee_buffer_destroy(early);
}

TEST(every_damaged_bit_is_refused)
{
    struct wbee_buffer *buffer = created(KIB, -1), *none;

    for (size_t bit = 0; bit < sizeof(struct wbee_buffer_id) * 8; bit++) {
        struct wbee_buffer_id id = id_of(buffer);

        id.bytes[bit / 8] ^= 1 << bit % 8;
        assert_refused(wbee_buffer_open(&id, &none), EBADMSG, bit < 32 ? "not the id" : "damaged");
    }
    assert_refused(wbee_buffer_open(&(struct wbee_buffer_id){0}, &none), EBADMSG, "not the id");
    wbee_buffer_destroy(buffer);
}

/* Opens an id with one field changed and the right checksum. */
static int open_changed(struct wbee_buffer_id id, size_t field, uint64_t difference)
{
    size_t summed = offsetof(struct share_id, checksum);
    struct wbee_buffer *none;
    uint64_t word;

    memcpy(&word, id.bytes + field, sizeof word);
    word += difference;
    memcpy(id.bytes + field, &word, sizeof word);
    word = hash_bytes(HASH_SEED, &id, summed);
    memcpy(id.bytes + summed, &word, sizeof word);
    return wbee_buffer_open(&id, &none);
}

#define CHANGED(id, field, difference) \
    open_changed(id, offsetof(struct share_id, field), difference)

TEST(whole_ids_that_do_not_fit_are_refused)
{
    struct peer peer = peer_start(NULL);
    struct wbee_buffer_id host = ASK(peer, CREATE).id;
    struct wbee_buffer_id device = ASK(peer, CREATE, .slot = 1, .placement = -1).id;

    assert_refused(CHANGED(host, version, 1), EBADMSG, "version 2");
    assert_refused(CHANGED(host, system, 1), EXDEV, "PID namespace");
    assert_refused(CHANGED(host, system, 1ULL << 32), EXDEV, "another machine");
    assert_refused(CHANGED(host, size, 1), EBADMSG, "more memory");
    assert_refused(CHANGED(host, entry.serial, 7), ESTALE, "has freed it");
    assert_refused(CHANGED(device, size, MIB), ERANGE, "ends after");
    assert_refused(CHANGED(device, offset, 1ULL << 63), EBADMSG, "damaged");
    /* As when a later process has the exporter's number. */
    assert_refused(CHANGED(device, entry.file.token, 1), EOWNERDEAD, "has ended");
    peer_end(peer);
}

int main(int argc, __attribute__((unused)) char **argv)
{
    const struct CMUnitTest tests[] = {
        CASE(both_sides_see_each_others_bytes),
        CASE(views_of_one_allocation_open_and_close_apart),
        CASE(an_exporter_opens_its_own_id),
        CASE(a_freed_buffer_is_stale_even_if_another_has_its_place),
        CASE(a_dead_exporter_is_noticed_though_its_child_lives),
        CASE(a_dead_importer_costs_the_exporter_nothing),
        CASE(the_buffers_of_one_exporter_take_one_descriptor),
        CASE(an_importer_needs_the_same_gpu),
        CASE(a_failed_export_does_not_fail_the_create),
        CASE(every_damaged_bit_is_refused),
        CASE(whole_ids_that_do_not_fit_are_refused),
    };

    return argc > 1 ? peer_serve() : start_driver() || cmocka_run_group_tests(tests, NULL, NULL);
}
