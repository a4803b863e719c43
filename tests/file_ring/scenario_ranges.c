/* The right bytes reach the right places. */
#include <pthread.h>

#include "file_ring/scenarios.h"

struct setting setting;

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
