/* trace-lookup PID MAP FACTOR times lookups in another process's trace, beside a bare copy in a
 * context of its own, and prints the medians as JSON. Key k must hold (k + 1) * FACTOR. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <warpbee/warpbee.h>

#include "driver/clock.h"
#include "driver/driver.h"

enum { KEYS = 1024, ROUNDS = 9, PAUSE_US = 20000 };

static struct driver driver;
static cu_address device_word;
static struct wbee_map *map;
static struct wbee_snapshot *snapshot;
static uint32_t keys[KEYS];
static uint64_t values[KEYS], factor;

static void require(bool condition, const char *otherwise)
{
    if (!condition) {
        fprintf(stderr, "trace-lookup: %s\n", otherwise);
        exit(1);
    }
}

static void check(int status)
{
    if (status)
        require(false, wbee_last_error());
}

/* Each of these returns how many keys it has read. */

static size_t copy_bare(void)
{
    for (size_t i = 0; i < KEYS; i++)
        require(!driver.copy_to_host(&values[i], device_word, sizeof *values), "a copy failed");
    return KEYS;
}

static size_t look_up_first(void)
{
    check(wbee_map_lookup(map, &keys[0], &values[0]));
    return 1;
}

static size_t look_up_singly(void)
{
    for (size_t i = 0; i < KEYS; i++)
        check(wbee_map_lookup(map, &keys[i], &values[i]));
    return KEYS;
}

static size_t look_up_batch(void)
{
    bool found[KEYS];

    check(wbee_map_lookup_keys(map, keys, values, found, KEYS));
    return KEYS;
}

static size_t look_up_in_snapshot(void)
{
    for (size_t i = 0; i < KEYS; i++) {
        const void *value = wbee_snapshot_lookup(snapshot, &keys[i]);

        require(value, "the snapshot lacks a key");
        memcpy(&values[i], value, sizeof *values);
    }
    return KEYS;
}

static struct method {
    const char *name;
    size_t (*run)(void);
    double ns[ROUNDS];
} methods[] = {
    {"bare", .run = copy_bare},
    {"after_pause", .run = look_up_first},
    {"single", .run = look_up_singly},
    {"batched", .run = look_up_batch},
    {"snapshot", .run = look_up_in_snapshot},
};

enum { METHODS = sizeof methods / sizeof *methods };

static double time_method(const struct method *method)
{
    memset(values, 0, sizeof values);
    if (method->run == look_up_first)
        usleep(PAUSE_US);
    uint64_t start = clock_now_ns();
    size_t count = method->run();
    double ns = (double)(clock_now_ns() - start) / (double)count;

    for (size_t i = 0; method->run != copy_bare && i < count; i++)
        require(values[i] == (i + 1) * factor, "a value is wrong");
    return ns;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    struct wbee_trace *trace;
    struct error error;

    require(argc == 4, "usage: trace-lookup PID MAP FACTOR");
    factor = strtoull(argv[3], NULL, 10);
    require(!driver_open(&driver, &error) && !driver_enter_device(&driver, 0, &error), error.text);
    require(!driver.memory_alloc(&device_word, sizeof *values), "the GPU has no memory");
    check(wbee_trace_open((pid_t)strtol(argv[1], NULL, 10), &trace));
    check(wbee_trace_find_map(trace, argv[2], &map));
    check(wbee_snapshot_take(map, WBEE_FRESH, &snapshot));
    for (uint32_t key = 0; key < KEYS; key++)
        keys[key] = key;
    for (size_t round = 0; round < ROUNDS; round++)
        for (struct method *method = methods; method < methods + METHODS; method++)
            method->ns[round] = time_method(method);
    look_up_first();
    printf("{\"path\": \"%s\"", wbee_path_name(wbee_map_last_path(map)));
    for (struct method *method = methods; method < methods + METHODS; method++) {
        qsort(method->ns, ROUNDS, sizeof *method->ns, compare_doubles);
        printf(", \"%s\": %.2f", method->name, method->ns[ROUNDS / 2]);
    }
    puts("}");
    wbee_snapshot_free(snapshot);
    wbee_trace_close(trace);
}
