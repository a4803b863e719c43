/* libwarpbee beside an application's kernels and captures. */
#include <cerrno>
#include <cstring>
#include <thread>
#include <unistd.h>
#include <warpbee/warpbee.h>

#include "runtime.cuh"

#define WBEE(call) \
    ((call) ? (fprintf(stderr, "%s\n", wbee_last_error()), REQUIRE(!#call)) : (void)0)

enum { KEYS = 1000, LANES = 32, BLOCK = 1024 };
enum { STOP, ROUNDS, TIMED_OUT };

KERNEL triple(uint64_t *values, unsigned count)
{
    if (global_index() < count)
        values[global_index()] *= 3;
}

/* Runs until the host sets STOP, or for ten seconds. */
KERNEL await_stop(volatile uint64_t *words)
{
    uint64_t start, now;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        if (!global_index())
            words[ROUNDS] = words[ROUNDS] + 1;
        __nanosleep(1000);
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (!words[STOP] && now - start < 10000000000);
    if (!words[STOP])
        words[TIMED_OUT] = 1;
}

static wbee_map *new_map(uint32_t entries, uint32_t threads = 0)
{
    uint32_t type = threads ? WBEE_MAP_THREAD_ARRAY : WBEE_MAP_ARRAY;
    wbee_map_options options = {sizeof options, "mine", type, 8, entries, threads};
    wbee_map *map;

    WBEE(wbee_map_create(&options, &map));
    return map;
}

static uint64_t *values_of(wbee_map *map)
{
    wbee_map_info info = {sizeof info};

    WBEE(wbee_map_get_info(map, &info));
    return (uint64_t *)info.device_address;
}

static uint64_t get(wbee_map *map, uint32_t key)
{
    uint64_t value;

    WBEE(wbee_map_lookup(map, &key, &value));
    return value;
}

static void put(wbee_map *map, uint32_t key, uint64_t value)
{
    WBEE(wbee_map_update(map, &key, &value, WBEE_ANY));
}

/* Every call that a map of one's own takes. */
static void use_a_map()
{
    wbee_map *map = new_map(KEYS);
    std::vector<uint32_t> keys(KEYS);
    std::vector<uint64_t> values(KEYS), read(KEYS);
    uint32_t count = KEYS, position = 0;
    wbee_snapshot *snapshot;

    for (uint32_t key = 0; key < KEYS; key++)
        keys[key] = key, values[key] = scramble(key);
    REQUIRE(get(map, 7) == 0);
    WBEE(wbee_map_update_batch(map, keys.data(), values.data(), &count, WBEE_ANY));
    put(map, 7, values[7] = 77);
    REQUIRE(wbee_map_lookup_batch(map, &position, keys.data(), read.data(), &count) == -ENOENT);
    REQUIRE(count == KEYS && read == values && get(map, KEYS - 1) == values.back());
    WBEE(wbee_snapshot_take(map, WBEE_FRESH, &snapshot));
    REQUIRE(!memcmp(wbee_snapshot_entry(snapshot, 0, nullptr), values.data(), KEYS * 8));
    wbee_snapshot_free(snapshot);
    wbee_map_destroy(map);
}

static unsigned blocks_to_fill_the_gpu()
{
    int sms;

    CHECK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return 2 * sms;
}

SCENARIO(shared_with_kernels)
{
    enum { THREADS = 70000 };
    CHECK(cudaFree(nullptr));
    wbee_map *map = new_map(20, THREADS);
    std::vector<uint64_t> values(THREADS, 5), read(THREADS);
    uint32_t key = 19;

    WBEE(wbee_map_update(map, &key, values.data(), WBEE_EXIST));
    LAUNCH(triple, 20 * THREADS / BLOCK + 1, BLOCK, values_of(map), 20 * THREADS);
    CHECK(cudaDeviceSynchronize());
    WBEE(wbee_map_lookup(map, &key, read.data()));
    REQUIRE(read == std::vector<uint64_t>(THREADS, 15));
    wbee_map_destroy(map);
    wbee_trim();
}

/* The kernel is on the default stream and leaves no room for another. */
SCENARIO(during_kernel)
{
    CHECK(cudaFree(nullptr));
    wbee_map *words = new_map(3);

    LAUNCH(await_stop, blocks_to_fill_the_gpu(), BLOCK, values_of(words));
    for (uint64_t first = get(words, ROUNDS); get(words, ROUNDS) < first + 100;)
        REQUIRE(!get(words, TIMED_OUT));
    use_a_map();
    std::thread([&] { put(words, STOP, 1); }).join();
    CHECK(cudaDeviceSynchronize());
    REQUIRE(!get(words, TIMED_OUT));
}

SCENARIO(during_capture)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    size_t nodes;

    CHECK(cudaStreamCreate(&stream));
    wbee_map *map = new_map(1);
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    LAUNCH_ON(stream, triple, 1, 1, values_of(map), 1);
    std::thread([&] {
        put(map, 0, 14);
        CHECK(cudaSetDevice(0));
        use_a_map();
    }).join();
    use_a_map();
    wbee_map_destroy(new_map(100 * KEYS));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    REQUIRE(nodes == 1 && get(map, 0) == 14);
    CHECK(cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
    REQUIRE(get(map, 0) == 42);
}

SCENARIO(refusals)
{
    Words before(4096);
    wbee_map *map = new_map(KEYS), *huge;
    Words after(4096);
    std::vector<unsigned> first = before.host;
    wbee_map_options options = {sizeof options, "huge", WBEE_MAP_THREAD_ARRAY, 8, ~0u, ~0u};
    uint64_t value = ~0ull;

    for (uint32_t key : {(uint32_t)KEYS, 300000u, 1u << 29, ~0u}) {
        REQUIRE(wbee_map_update(map, &key, &value, WBEE_ANY) == -E2BIG);
        REQUIRE(wbee_map_lookup(map, &key, &value) == -ENOENT);
    }
    REQUIRE(wbee_map_create(&options, &huge) == -E2BIG && strstr(wbee_last_error(), "'huge'"));
    REQUIRE(before.fetch() == first && after.fetch() == first);
}

SCENARIO(after_reset)
{
    CHECK(cudaFree(nullptr));
    wbee_map *map = new_map(1);
    uint32_t key = 0;
    uint64_t value;

    wbee_map_destroy(new_map(KEYS));
    CHECK(cudaDeviceReset());
    REQUIRE(wbee_map_lookup(map, &key, &value) == -ENODEV);
    CHECK(cudaFree(nullptr));
    REQUIRE(wbee_map_lookup(map, &key, &value) == -ENODEV);
    use_a_map();
    wbee_map_destroy(map);
    wbee_trim();
}

static wbee_trace *trace;

static wbee_map *traced_map(const char *name)
{
    wbee_map *map;

    if (!trace)
        WBEE(wbee_trace_open(getpid(), &trace));
    WBEE(wbee_trace_find_map(trace, name, &map));
    return map;
}

/* Under api.bpf.o. Reads work while a kernel fills the GPU, and so do writes to an array. */
SCENARIO(traced_during_kernel)
{
    unsigned blocks = blocks_to_fill_the_gpu(), threads = blocks / 2 * BLOCK;
    wbee_losses losses = {sizeof losses};

    CHECK(cudaFree(nullptr));
    wbee_map *words = new_map(3), *total = traced_map("total"), *by_lane = traced_map("by_lane");
    LAUNCH(await_stop, blocks, BLOCK, values_of(words));
    while (get(total, 0) < threads)
        REQUIRE(!get(words, TIMED_OUT));
    REQUIRE(wbee_map_last_path(total) >= WBEE_PATH_DRIVER_COPY);
    while (get(by_lane, LANES - 1) < threads / LANES)
        REQUIRE(!get(words, TIMED_OUT));
    put(words, STOP, 1);
    CHECK(cudaDeviceSynchronize());
    REQUIRE(!get(words, TIMED_OUT) && get(total, 0) == blocks * BLOCK);
    WBEE(wbee_map_get_losses(traced_map("first_threads"), &losses));
    REQUIRE(losses.no_thread == blocks * BLOCK - 1024 && !losses.full);
}

/* Under api.bpf.o: the host's writes and the probes' adds, in turn. */
SCENARIO(traced_writes)
{
    wbee_map *total = traced_map("total"), *by_lane = traced_map("by_lane");
    uint64_t value;

    LAUNCH(triple, 300, LANES, nullptr, 0);
    CHECK(cudaDeviceSynchronize());
    /* Far more keys than the map has nodes, so deleted ones must come back into use. */
    for (uint32_t key = 100; key < 500; key++) {
        put(by_lane, key, key);
        REQUIRE(get(by_lane, key) == key);
        WBEE(wbee_map_delete(by_lane, &key));
        REQUIRE(wbee_map_lookup(by_lane, &key, &value) == -ENOENT);
        usleep(key % 16 ? 0 : 10000);
    }
    uint32_t deleted = 4;
    put(total, 0, 1000000);
    put(by_lane, 3, 5000);
    WBEE(wbee_map_delete(by_lane, &deleted));
    LAUNCH(triple, 200, LANES, nullptr, 0);
    CHECK(cudaDeviceSynchronize());
    REQUIRE(get(total, 0) == 1000000 + 200 * LANES);
    REQUIRE(get(by_lane, 2) == 500 && get(by_lane, 3) == 5200 && get(by_lane, 4) == 200);

    wbee_clock clock = {sizeof clock};
    WBEE(wbee_trace_get_clock(trace, 0, &clock));
    REQUIRE(clock.error_ns && get(traced_map("last_time"), 0));
}
