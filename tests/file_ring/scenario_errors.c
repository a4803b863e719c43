/* Requests that fail, and handles that end early. */
#include <sys/resource.h>

#include "file_ring/scenarios.h"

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
        uint8_t *expected = pattern(200 * KIB, i);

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
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, before.rlim_max}), 0);
    write_all(ring, large, files[0], 0, 0);
    write_all(ring, small, files[1], 0, 1);
    run(ring, done, 2);
    setrlimit(RLIMIT_FSIZE, &before);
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
        assert_done(wbee_file_ring_prepare_read(ring, buffer, i * (MIB / 20), i ? files[0] : -1, 0,
                                                MIB / 20, 0, 0));
        if (i % 6 == 0)
            assert_true(setting.submit(ring) > 0);
    }
    wbee_buffer_destroy(buffer);
    wbee_file_ring_destroy(ring);
    close(files[0]);
    close(files[1]);
}
