/* What the tests of file rings share. */
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include "buffer/rig.h"

enum { PATIENCE_MS = 120000 };

#define RING(...) new_ring((struct wbee_file_ring_options){__VA_ARGS__})

static inline struct wbee_file_ring *new_ring(struct wbee_file_ring_options options)
{
    struct wbee_file_ring *ring = NULL;

    options.size = sizeof options;
    assert_done(wbee_file_ring_create(&options, &ring));
    return ring;
}

static inline struct wbee_file_ring_info ring_info(struct wbee_file_ring *ring)
{
    struct wbee_file_ring_info info = {.size = sizeof info};

    assert_done(wbee_file_ring_get_info(ring, &info));
    return info;
}

/* Without a name, and holding pattern(size, seed). */
static inline int new_file(size_t size, uint64_t seed)
{
    char path[] = BUILD_DIR "/file_ring.XXXXXX";
    int file = mkostemp(path, O_CLOEXEC);
    uint8_t *bytes = pattern(max_u64(size, 1), seed);

    assert_true(file >= 0);
    unlink(path);
    assert_int_equal(pwrite(file, bytes, size, 0), size);
    free(bytes);
    return file;
}

static inline int reopen(int file, int flags)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return open(path, flags | O_CLOEXEC);
}

static inline bool has_direct_io(int file)
{
    int direct = reopen(file, O_RDONLY | O_DIRECT);

    return direct >= 0 && !close(direct);
}

static inline void assert_file_is(int file, const uint8_t *expected, size_t size)
{
    uint8_t *found = malloc(size + 1);

    assert_int_equal(pread(file, found, size + 1, 0), size);
    assert_true(!memcmp(found, expected, size));
    free(found);
}

static inline void assert_file_holds(int file, size_t size, uint64_t seed)
{
    uint8_t *expected = pattern(size, seed);

    assert_file_is(file, expected, size);
    free(expected);
}

static inline void assert_buffer_is(struct wbee_buffer *buffer, size_t offset,
                                    const uint8_t *expected, size_t size)
{
    uint8_t *found = malloc(size + 1);

    assert_done(wbee_buffer_read(buffer, offset, found, size));
    assert_true(!memcmp(found, expected, size));
    free(found);
}

/* These take the whole buffer, and the start of the file. */
static inline void read_all(struct wbee_file_ring *ring, struct wbee_buffer *buffer, int file,
                            uint32_t flags, uint64_t user_data)
{
    assert_done(wbee_file_ring_prepare_read(ring, buffer, 0, file, 0, wbee_buffer_size(buffer),
                                            flags, user_data));
}

static inline void write_all(struct wbee_file_ring *ring, struct wbee_buffer *buffer, int file,
                             uint32_t flags, uint64_t user_data)
{
    assert_done(wbee_file_ring_prepare_write(ring, buffer, 0, file, 0, wbee_buffer_size(buffer),
                                             flags, user_data));
}

/* Waits for the requests whose user data are 0 to count - 1, and sorts them by that. */
static inline void collect(struct wbee_file_ring *ring, struct wbee_file_completion *sorted,
                           size_t count)
{
    memset(sorted, 0xff, count * sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        struct wbee_file_completion next;

        assert_int_equal(wbee_file_ring_wait(ring, &next, 1, 1, PATIENCE_MS), 1);
        assert_in_range(next.user_data, 0, count - 1);
        assert_int_equal(sorted[next.user_data].user_data, UINT64_MAX);
        sorted[next.user_data] = next;
    }
}

static inline struct wbee_file_completion run_one(struct wbee_file_ring *ring)
{
    struct wbee_file_completion done;

    assert_int_equal(wbee_file_ring_submit(ring), 1);
    collect(ring, &done, 1);
    return done;
}

static inline void expect_outcome(struct wbee_file_completion done, int64_t result, uint64_t bytes,
                                  const char *cause, int line)
{
    if (done.result != result || done.bytes != bytes || !strstr(done.message, cause) ||
        (result >= 0 && done.message[0]))
        fail_msg("line %d: %lld after %llu bytes '%s', not %lld after %llu '%s'", line,
                 (long long)done.result, (unsigned long long)done.bytes, done.message,
                 (long long)result, (unsigned long long)bytes, cause);
}

#define assert_moved(done, size) expect_outcome(done, size, size, "", __LINE__)
#define assert_failed(done, code, bytes, cause) \
    expect_outcome(done, -(code), bytes, cause, __LINE__)
