/* Buffers of another process. */
#include "buffer/peer.h"
#include "file_ring/scenarios.h"

static struct wbee_buffer *open_from(struct peer peer, int slot)
{
    struct order order = {.verb = ORDER_CREATE, .slot = slot, .placement = setting.placement};

    return opened(peer_ask(peer, order).id);
}

/* The whole buffer, as requests of random lengths. */
static void move_in_pieces(struct wbee_file_ring *ring, struct wbee_buffer *buffer, int file,
                           bool writes, uint64_t seed)
{
    struct wbee_file_completion done[64];
    size_t sizes[64], count = 0;

    for (size_t at = 0; at < PEER_BUFFER_BYTES; at += sizes[count++]) {
        sizes[count] = min_u64(PEER_BUFFER_BYTES - at, 1100 + random_below(&seed, 20000));
        assert_done((writes ? wbee_file_ring_prepare_write : wbee_file_ring_prepare_read)(
            ring, buffer, at, file, at, sizes[count], seed % 2 ? WBEE_FILE_DIRECT : 0, count));
    }
    run(ring, done, count);
    while (count--)
        assert_moved(done[count], sizes[count]);
}

SCENARIO(another_process_sees_the_bytes)
{
    struct peer peer = peer_start(NULL);
    struct wbee_buffer *theirs = open_from(peer, 0);
    struct wbee_file_ring *ring = small_ring();

    for (uint64_t seed = 1; seed < 8; seed += 2) {
        int file = new_file(PEER_BUFFER_BYTES, seed);

        move_in_pieces(ring, theirs, file, false, seed);
        assert_done(peer_ask(peer, (struct order){.verb = ORDER_COMPARE, .seed = seed}).status);
        assert_done(peer_ask(peer, (struct order){.verb = ORDER_FILL, .seed = seed + 1}).status);
        move_in_pieces(ring, theirs, file, true, seed + 1);
        assert_file_holds(file, PEER_BUFFER_BYTES, seed + 1);
        close(file);
    }
    wbee_file_ring_destroy(ring);
    wbee_buffer_destroy(theirs);
    peer_end(peer);
}

SCENARIO(a_dead_exporter_fails_only_its_requests)
{
    struct peer peer = peer_start(NULL);
    struct wbee_buffer *destroyed = open_from(peer, 0), *orphan = open_from(peer, 1);
    struct wbee_buffer *own = created(PEER_BUFFER_BYTES, setting.placement);
    struct wbee_file_ring *ring = small_ring();
    struct wbee_file_completion done[3];
    int file = new_file(PEER_BUFFER_BYTES, 1);

    peer_ask(peer, (struct order){.verb = ORDER_DESTROY});
    read_all(ring, destroyed, file, 0, 0);
    run(ring, done, 1);
    assert_failed(done[0], ESTALE, 0, "");

    read_all(ring, orphan, file, 0, 0);
    assert_int_equal(setting.submit(ring), 1);
    peer_kill(peer);
    write_all(ring, orphan, file, 0, 1);
    read_all(ring, own, file, 0, 2);
    assert_int_equal(setting.submit(ring), 2);
    collect(ring, done, 3);
    assert_failed(done[0], EOWNERDEAD, 0, "");
    assert_failed(done[1], EOWNERDEAD, 0, "");
    assert_moved(done[2], PEER_BUFFER_BYTES);
    assert_true(holds(own, 1));
    close(file);
    wbee_file_ring_destroy(ring);
    wbee_buffer_destroy(destroyed);
    wbee_buffer_destroy(orphan);
    wbee_buffer_destroy(own);
    peer_end(peer);
}
