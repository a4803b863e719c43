/* What the tests of buffers share. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpbee/buffer.h>

#include "base/util.h"
#include "support/test.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static inline void expect_status(int status, int expected, const char *cause, int line)
{
    if (status != expected || !strstr(wbee_last_error(), cause))
        fail_msg("line %d: %d, not %d '%s'; the last error is '%s'", line, status, expected, cause,
                 wbee_last_error());
}

#define assert_done(call) expect_status(call, 0, "", __LINE__)
#define assert_refused(call, code, cause) expect_status(call, -(code), cause, __LINE__)

static inline struct wbee_buffer *created(size_t size, int placement)
{
    struct wbee_buffer *buffer = NULL;

    assert_done(wbee_buffer_create(size, placement, 0, &buffer));
    return buffer;
}

static inline struct wbee_buffer *wrapped(void *pointer, size_t size)
{
    struct wbee_buffer *buffer = NULL;

    assert_done(wbee_buffer_wrap(pointer, size, &buffer));
    return buffer;
}

static inline struct wbee_buffer_id id_of(struct wbee_buffer *buffer)
{
    struct wbee_buffer_id id;

    assert_done(wbee_buffer_get_id(buffer, &id));
    return id;
}

static inline struct wbee_buffer *opened(struct wbee_buffer_id id)
{
    struct wbee_buffer *buffer = NULL;

    assert_done(wbee_buffer_open(&id, &buffer));
    return buffer;
}

/* The caller frees it. */
static inline uint8_t *pattern(size_t size, uint64_t seed)
{
    uint8_t *bytes = malloc(size);

    for (size_t i = 0; i < size; i++)
        bytes[i] = random_next(&seed);
    return bytes;
}

static inline int fill(struct wbee_buffer *buffer, uint64_t seed)
{
    uint8_t *bytes = pattern(wbee_buffer_size(buffer), seed);
    int status = wbee_buffer_write(buffer, 0, bytes, wbee_buffer_size(buffer));

    free(bytes);
    return status;
}

static inline bool holds(struct wbee_buffer *buffer, uint64_t seed)
{
    size_t size = wbee_buffer_size(buffer);
    uint8_t *expected = pattern(size, seed), *found = malloc(size);
    bool same = !wbee_buffer_read(buffer, 0, found, size) && !memcmp(found, expected, size);

    free(expected);
    free(found);
    return same;
}

static inline struct wbee_region_cache_info cache_info(void)
{
    struct wbee_region_cache_info info = {.size = sizeof info};

    assert_done(wbee_region_cache_get_info(&info));
    return info;
}

static inline int acquire(struct wbee_buffer *buffer, struct wbee_region_options options,
                          struct wbee_region **out)
{
    options.size = sizeof options;
    return wbee_region_acquire(buffer, &options, out);
}

static inline struct wbee_region *acquired(struct wbee_buffer *buffer,
                                           struct wbee_region_options options)
{
    struct wbee_region *region = NULL;

    assert_done(acquire(buffer, options, &region));
    return region;
}

#define USE(name, ...) ((struct wbee_region_options){.use = WBEE_REGION_##name, __VA_ARGS__})

static inline struct wbee_region_info info_of(struct wbee_region *region)
{
    struct wbee_region_info info = {.size = sizeof info};

    assert_done(wbee_region_get_info(region, &info));
    return info;
}

/* An assertion that failed in the child would go on to run the other tests there. */
static inline void assert_in_child(bool (*body)(void *), void *argument)
{
    int status = -1;
    pid_t child = fork();

    if (!child)
        _exit(!body(argument));
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static inline int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static inline int count_shared_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[512];
    int count = 0;

    while (fgets(line, sizeof line, maps))
        count += strstr(line, "memfd:") != NULL;
    fclose(maps);
    return count;
}

static inline void reset_settings(void)
{
    unsetenv("WARPBEE_GDR_ENABLED");
    unsetenv("WARPBEE_GDR_FALLBACK");
    wbee_region_cache_set_limits(WBEE_REGION_DEFAULT_COUNT, UINT64_MAX);
}

static int descriptors_at_start;

/* The first shared buffer opens one descriptor for good. */
static inline int begin_test(void **state)
{
    (void)state;
    reset_settings();
    wbee_buffer_destroy(created(1, WBEE_ON_ANY_NODE));
    descriptors_at_start = count_descriptors();
    return 0;
}

static inline int require_no_leak(void **state)
{
    (void)state;
    assert_done(wbee_region_cache_flush(NULL));
    assert_int_equal(cache_info().count + cache_info().bytes + cache_info().bytes_in_use, 0);
    assert_int_equal(count_descriptors(), descriptors_at_start);
    assert_int_equal(count_shared_mappings(), 0);
    return 0;
}

#define TEST(name) static void name(__attribute__((unused)) void **state)
