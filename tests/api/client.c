/* "launch COMMAND" runs a kernel, the command, and the kernel again. "visit" is such a command: it
 * uses the trace of probes/api_client.bpf.c through libwarpbee. */
#include <errno.h>
#include <warpbee/warpbee.h>

#include "agent/gpu.h"

#define WBEE(call) ((call) ? give_up(__FILE__, __LINE__, wbee_last_error()) : (void)0)

enum { MAP_THREADS = 64 }; /* as the test sets it */

static struct wbee_trace *trace;

static struct wbee_map *map_named(const char *name)
{
    struct wbee_map *map = NULL;

    WBEE(wbee_trace_find_map(trace, name, &map));
    return map;
}

static uint64_t get(struct wbee_map *map, uint32_t key)
{
    uint64_t value = 0;

    WBEE(wbee_map_lookup(map, &key, &value));
    return value;
}

static void check_listing(void)
{
    struct wbee_map_info info = {.size = sizeof info};
    struct wbee_map *map;
    size_t count = 0;

    EXPECT(wbee_trace_get_clock(trace, 0, &(struct wbee_clock){0}) == -ENODATA);
    EXPECT(wbee_trace_list(NULL, 0) >= 1);
    while (wbee_trace_map(trace, count))
        count++;
    EXPECT(count == 4 && wbee_trace_find_map(trace, "losses", &map) == -ENOENT);
    EXPECT(strstr(wbee_last_error(), "first_threads"));
    WBEE(wbee_map_get_info(map_named("first_threads"), &info));
    EXPECT(info.type == WBEE_MAP_THREAD_ARRAY && info.entry_size == MAP_THREADS * sizeof(uint32_t));
}

static void check_arrays(void)
{
    struct wbee_map *total = map_named("total"), *first_threads = map_named("first_threads");
    struct wbee_losses losses = {.size = sizeof losses};
    uint32_t key = 0, values[MAP_THREADS];
    uint64_t value = 7000;

    EXPECT(get(total, 0) == LAUNCH_THREADS);
    EXPECT(wbee_map_last_path(total) == WBEE_PATH_DRIVER_COPY);
    WBEE(wbee_map_update(total, &key, &value, WBEE_ANY));
    EXPECT(wbee_map_lookup(total, &(uint32_t){2}, &value) == -ENOENT);

    WBEE(wbee_map_lookup(first_threads, &key, values));
    for (size_t i = 0; i < MAP_THREADS; i++)
        EXPECT(values[i] == i % BLOCK_THREADS + 1);
    printf("path: %s\n", wbee_path_name(wbee_map_last_path(first_threads)));
    WBEE(wbee_map_get_losses(first_threads, &losses));
    EXPECT(losses.no_thread == LAUNCH_THREADS - MAP_THREADS && !losses.full);
}

static struct wbee_snapshot *check_hash_map(void)
{
    struct wbee_map *map = map_named("by_block");
    uint32_t keys[4], key = 0, position = 0, count = 4;
    struct wbee_snapshot *snapshot = NULL;
    uint64_t values[4];

    EXPECT(get(map, 1) == BLOCK_THREADS);
    WBEE(wbee_map_delete(map, &key));
    WBEE(wbee_map_next_key(map, NULL, &key));
    EXPECT(key == 1 && wbee_map_next_key(map, &key, &key) == -ENOENT);
    WBEE(wbee_map_update(map, &(uint32_t){9}, &(uint64_t){99}, WBEE_NOEXIST));
    EXPECT(wbee_map_lookup_batch(map, &position, keys, values, &count) == -ENOENT && count == 2);
    EXPECT(keys[0] + keys[1] == 10 && values[0] + values[1] == 99 + BLOCK_THREADS);
    WBEE(wbee_snapshot_take(map, WBEE_FRESH, &snapshot));
    return snapshot;
}

static bool add_up(void *sum, const void *data, size_t size)
{
    EXPECT(size == sizeof(uint64_t));
    *(uint64_t *)sum += *(const uint64_t *)data;
    return true;
}

static void check_events(void)
{
    struct wbee_events *events = NULL, *second;
    uint64_t sum = 0;

    EXPECT(wbee_events_open(map_named("total"), &events) == -EINVAL);
    WBEE(wbee_events_open(map_named("threads"), &events));
    EXPECT(wbee_events_open(map_named("threads"), &second) == -EBUSY);
    for (int64_t left = LAUNCH_THREADS, taken; left; left -= taken) {
        taken = wbee_events_poll(events, add_up, &sum, 10000);
        EXPECT(taken > 0);
    }
    EXPECT(sum == LAUNCH_THREADS * (BLOCK_THREADS - 1) / 2);
    wbee_events_close(events);
}

static void visit(char **arguments)
{
    (void)arguments;
    WBEE(wbee_trace_open(getpid(), &trace));
    check_listing();
    check_arrays();
    check_events();
    struct wbee_snapshot *snapshot = check_hash_map();
    wbee_trace_close(trace);

    const uint64_t *value = wbee_snapshot_lookup(snapshot, &(uint32_t){9});
    EXPECT(wbee_snapshot_count(snapshot) == 2 && value && *value == 99);
    EXPECT(!wbee_snapshot_lookup(snapshot, &(uint32_t){0}));
    wbee_snapshot_free(snapshot);
}

/* Forks, and reads on in the child while warpbee ends. */
static void outlive(char **arguments)
{
    pid_t owner = getppid();
    struct wbee_map *map;
    int opened[2];

    (void)arguments;
    EXPECT(!pipe(opened));
    if (fork()) {
        close(opened[1]);
        EXPECT(read(opened[0], &(char){0}, 1) == 0);
        return;
    }
    WBEE(wbee_trace_open(owner, &trace));
    EXPECT(wbee_trace_find_map(trace, ".bss", &map) == -EINVAL);
    EXPECT(wbee_trace_is_running(trace));
    close(opened[1]);
    for (alarm(30); wbee_trace_is_running(trace);)
        usleep(1000);
    EXPECT(get(map_named("total"), 0) == 0);
    wbee_trace_close(trace);
    puts("outlived");
}

static void launch_around(char **arguments)
{
    gpu_open(0);
    CUfunction function = function_of(module_from("sm90.cubin"), "add_one");

    launch_and_check(function, 1);
    EXPECT(!system(arguments[0]));
    launch_and_check(function, 1);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"launch", launch_around}, {"visit", visit}, {"outlive", outlive}};

    (void)argc;
    return scenario_main(scenarios, ARRAY_COUNT(scenarios), argv);
}
