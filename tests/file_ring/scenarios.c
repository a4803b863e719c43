#include "file_ring/scenarios.h"

#include <pthread.h>
#include <sys/resource.h>

#include "buffer/peer.h"

#define SCENARIO(name) void name(__attribute__((unused)) void **state)

struct setting setting;

static struct wbee_file_ring *small_ring(void)
{
    return RING(.threads = 3, .chunk_bytes = 16 * KIB, .engine = setting.engine);
}

static void run(struct wbee_file_ring *ring, struct wbee_file_completion *sorted, size_t count)
{
    assert_int_equal(setting.submit(ring), count);
    collect(ring, sorted, count);
}

enum { LANES = 12, LANE_BYTES = 96 * KIB, MODEL_BYTES = LANES * LANE_BYTES };

struct model {
    struct wbee_buffer *buffer;
    int descriptors[2]; /* the second may have O_DIRECT */
    uint8_t *in_buffer, *in_file;
    uint64_t seed;
};

static uint64_t random_up_to(uint64_t *seed, uint64_t most)
{
    static const uint64_t steps[] = {1, 1, 512, 4096};
    uint64_t value = random_below(seed, most + 1);

    return value - value % steps[random_below(seed, ARRAY_COUNT(steps))];
}

/* No two requests of a submit share a lane of the buffer or of the file. */
static size_t prepare_random(struct wbee_file_ring *ring, struct model *model, size_t lane,
                             size_t file_lane)
{
    uint64_t *seed = &model->seed;
    size_t size = random_up_to(seed, random_below(seed, 3) ? LANE_BYTES : 600);
    size_t at = lane * LANE_BYTES + random_up_to(seed, LANE_BYTES - size);
    size_t offset = file_lane * LANE_BYTES + random_up_to(seed, LANE_BYTES - size);
    int file = model->descriptors[!random_below(seed, 6)];
    uint32_t flags = random_below(seed, 6) ? 0 : WBEE_FILE_DIRECT;

    if (random_below(seed, 2)) {
        assert_done(
            wbee_file_ring_prepare_read(ring, model->buffer, at, file, offset, size, flags, lane));
        memcpy(model->in_buffer + at, model->in_file + offset, size);
    } else {
        assert_done(
            wbee_file_ring_prepare_write(ring, model->buffer, at, file, offset, size, flags, lane));
        memcpy(model->in_file + offset, model->in_buffer + at, size);
    }
    return size;
}

static void run_model(struct wbee_file_ring *ring, struct wbee_buffer *buffer, uint64_t seed)
{
    int file = new_file(MODEL_BYTES, seed);
    bool is_direct = has_direct_io(file);
    struct model model = {buffer,
                          {file, reopen(file, O_RDWR | (is_direct ? O_DIRECT : 0))},
                          pattern(MODEL_BYTES, ~seed),
                          pattern(MODEL_BYTES, seed),
                          seed};

    assert_done(wbee_buffer_write(buffer, 0, model.in_buffer, MODEL_BYTES));
    for (size_t turn = 0; turn < 10; turn++) {
        struct wbee_file_completion done[LANES];
        size_t sizes[LANES];

        for (size_t lane = 0; lane < LANES; lane++)
            sizes[lane] = prepare_random(ring, &model, lane, (5 * lane + turn) % LANES);
        run(ring, done, LANES);
        for (size_t lane = 0; lane < LANES; lane++)
            assert_moved(done[lane], sizes[lane]);
        assert_buffer_is(buffer, 0, model.in_buffer, MODEL_BYTES);
        assert_file_is(file, model.in_file, MODEL_BYTES);
    }
    assert_int_equal(!!(ring_info(ring).paths & WBEE_FILE_PATH_DIRECT), is_direct);
    close(file);
    close(model.descriptors[1]);
    free(model.in_buffer);
    free(model.in_file);
}

SCENARIO(random_ranges_match_a_model)
{
    static const uint32_t threads[] = {1, 3, 5, 2}, chunks[] = {8 * KIB, 4 * KIB, 36 * KIB, MIB};
    struct wbee_buffer *pool = created(MODEL_BYTES + 99, setting.placement);
    struct wbee_buffer *view = wrapped((uint8_t *)wbee_buffer_address(pool) + 99, MODEL_BYTES);

    for (size_t i = 0; i < ARRAY_COUNT(threads); i++) {
        struct wbee_file_ring *ring =
            RING(.threads = threads[i], .chunk_bytes = chunks[i], .engine = setting.engine);

        run_model(ring, i % 2 ? view : pool, 100 * setting.engine + i);
        assert_in_range(ring_info(ring).staging_bytes, 0, 4 * threads[i] * chunks[i]);
        wbee_file_ring_destroy(ring);
    }
    wbee_buffer_destroy(view);
    wbee_buffer_destroy(pool);
}

SCENARIO(each_bad_request_has_its_own_error)
{
    enum { SIZE = 50001 };
    struct wbee_file_ring *ring = small_ring();
    struct wbee_buffer *good = created(SIZE, setting.placement);
    struct wbee_buffer *other = created(SIZE, setting.placement);
    int file = new_file(SIZE, 1), pipes[2];

    assert_int_equal(pipe(pipes), 0);
    const struct {
        bool writes;
        int descriptor;
        uint64_t at, offset, size;
        int code;
        const char *cause;
    } bad[] = {
        {false, -1, 0, 0, 9, EBADF, "descriptor -1"},
        {false, 9999, 0, 0, 0, EBADF, "descriptor 9999"},
        {false, reopen(file, O_WRONLY), 0, 0, 9, EBADF, "not open for reading"},
        {true, reopen(file, O_RDONLY), 0, 0, 9, EBADF, "not open for writing"},
        {false, reopen(file, O_PATH), 0, 0, 9, EBADF, "descriptor"},
        {true, reopen(file, O_RDWR | O_APPEND), 0, 0, 9, EINVAL, "O_APPEND"},
        {false, open(BUILD_DIR, O_RDONLY), 0, 0, 9, EISDIR, "directory"},
        {false, pipes[0], 0, 0, 9, ESPIPE, "seek"},
        {true, open("/dev/full", O_WRONLY), 0, 0, SIZE, ENOSPC, "No space"},
        {false, dup(file), 1, 0, SIZE, ERANGE, "outside a buffer"},
        {true, dup(file), SIZE_MAX, 0, 2, ERANGE, "outside a buffer"},
        {false, dup(file), 0, INT64_MAX - 1, 2, EOVERFLOW, "no file has"},
        {false, dup(file), 0, UINT64_MAX, 2, EOVERFLOW, "no file has"},
        {false, dup(file), 0, SIZE + 5, 2, ENODATA, "offset 50006"},
    };
    struct wbee_file_completion done[ARRAY_COUNT(bad) + 1];

    for (size_t i = 0; i < ARRAY_COUNT(bad); i++) {
        assert_done((bad[i].writes ? wbee_file_ring_prepare_write : wbee_file_ring_prepare_read)(
            ring, other, bad[i].at, bad[i].descriptor, bad[i].offset, bad[i].size, 0, i));
        if (i == ARRAY_COUNT(bad) / 2)
            read_all(ring, good, file, 0, ARRAY_COUNT(bad));
    }
    run(ring, done, ARRAY_COUNT(done));
    for (size_t i = 0; i < ARRAY_COUNT(bad); i++) {
        assert_failed(done[i], bad[i].code, 0, bad[i].cause);
        close(bad[i].descriptor);
    }
    assert_moved(done[ARRAY_COUNT(bad)], SIZE);
    assert_true(holds(good, 1));
    assert_file_holds(file, SIZE, 1);
    close(pipes[1]);
    close(file);
    wbee_buffer_destroy(good);
    wbee_buffer_destroy(other);
    wbee_file_ring_destroy(ring);
}

SCENARIO(a_short_file_delivers_what_it_has)
{
    static const size_t lengths[] = {0, 1, 4096, 32 * KIB, 70001, 200 * KIB - 1};
    struct wbee_file_ring *ring = small_ring();
    struct wbee_buffer *buffer = created(200 * KIB, setting.placement);
    struct wbee_file_completion done;

    for (size_t i = 0; i < 2 * ARRAY_COUNT(lengths); i++) {
        size_t length = lengths[i / 2];
        int file = new_file(length, i);
        uint8_t *expected = pattern(length, i);

        read_all(ring, buffer, file, i % 2 ? WBEE_FILE_DIRECT : 0, 0);
        run(ring, &done, 1);
        assert_failed(done, ENODATA, length, "the file has no byte");
        assert_buffer_is(buffer, 0, expected, length);
        free(expected);
        close(file);
    }
    wbee_buffer_destroy(buffer);
    wbee_file_ring_destroy(ring);
}

/* As a disk that fills in the middle of a write. SIGXFSZ would end the test. */
SCENARIO(a_file_limit_stops_one_write)
{
    enum { LIMIT = 100001 };
    struct wbee_file_ring *ring = small_ring();
    struct wbee_buffer *large = created(3 * LIMIT, setting.placement);
    struct wbee_buffer *small = created(LIMIT, setting.placement);
    int files[] = {new_file(0, 0), new_file(0, 0)};
    struct wbee_file_completion done[2];
    struct rlimit before;

    assert_done(fill(large, 1) || fill(small, 2));
    /* The stand-in's staging is a file too, and has to be there first. */
    for (int turn = 0; turn < 2; turn++) {
        assert_int_equal(ftruncate(files[0], 0) || getrlimit(RLIMIT_FSIZE, &before), 0);
        if (turn)
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, before.rlim_max});
        write_all(ring, large, files[0], 0, 0);
        write_all(ring, small, files[1], 0, 1);
        run(ring, done, 2);
        setrlimit(RLIMIT_FSIZE, &before);
    }
    assert_failed(done[0], EFBIG, LIMIT, "cannot write at file offset 100001");
    assert_moved(done[1], LIMIT);
    for (int i = 0; i < 2; i++) {
        assert_file_holds(files[i], LIMIT, i + 1);
        close(files[i]);
    }
    wbee_buffer_destroy(large);
    wbee_buffer_destroy(small);
    wbee_file_ring_destroy(ring);
}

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

SCENARIO(handles_may_end_in_flight)
{
    struct wbee_file_ring *ring = small_ring();
    int files[] = {new_file(0, 0), new_file(0, 0)};
    struct wbee_file_completion done[2];

    /* Both writes name the same number. */
    for (int i = 0; i < 2; i++) {
        struct wbee_buffer *buffer = created(MIB, setting.placement);

        assert_done(fill(buffer, i));
        assert_int_equal(dup2(files[i], 200), 200);
        write_all(ring, buffer, 200, 0, i);
        wbee_buffer_destroy(buffer);
        assert_int_equal(setting.submit(ring), 1);
        close(200);
    }
    collect(ring, done, 2);
    for (int i = 0; i < 2; i++) {
        assert_moved(done[i], MIB);
        assert_file_holds(files[i], MIB, i);
    }

    /* The ring ends with requests in each state, and the teardown looks for leaks. */
    struct wbee_buffer *buffer = created(MIB, setting.placement);
    for (int i = 0; i < 20; i++) {
        read_all(ring, buffer, i ? files[0] : -1, 0, 0);
        if (i % 6 == 0)
            assert_true(setting.submit(ring) > 0);
    }
    wbee_buffer_destroy(buffer);
    wbee_file_ring_destroy(ring);
    close(files[0]);
    close(files[1]);
}

enum { SHARERS = 3, SHARER_REQUESTS = 100, SHARED_BYTES = 1000 };

struct sharing {
    struct wbee_file_ring *ring;
    struct wbee_buffer *buffer;
    int file;
    _Atomic uint64_t next, sum, failures;
};

static void *share_ring(void *argument)
{
    struct sharing *sharing = argument;
    struct wbee_file_completion done;

    for (int i = 0; i < SHARER_REQUESTS; i++) {
        uint64_t index = sharing->next++, at = index * SHARED_BYTES;

        if (wbee_file_ring_prepare_read(sharing->ring, sharing->buffer, at, sharing->file, at,
                                        SHARED_BYTES, 0, index + 1) ||
            setting.submit(sharing->ring) < 0 ||
            wbee_file_ring_wait(sharing->ring, &done, 1, 1, PATIENCE_MS) != 1 ||
            done.result != SHARED_BYTES)
            sharing->failures++;
        else
            sharing->sum += done.user_data;
    }
    return NULL;
}

SCENARIO(threads_share_a_ring)
{
    enum { COUNT = SHARERS * SHARER_REQUESTS };
    struct sharing sharing = {.ring = small_ring(),
                              .buffer = created(COUNT * SHARED_BYTES, setting.placement),
                              .file = new_file(COUNT * SHARED_BYTES, 1)};
    pthread_t threads[SHARERS];

    for (int i = 0; i < SHARERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, share_ring, &sharing), 0);
    for (int i = 0; i < SHARERS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(sharing.failures, 0);
    assert_int_equal(sharing.sum, COUNT * (COUNT + 1) / 2);
    assert_true(holds(sharing.buffer, 1));
    close(sharing.file);
    wbee_buffer_destroy(sharing.buffer);
    wbee_file_ring_destroy(sharing.ring);
}
