/* The runtime's calls, as host probes should see them. */
#include <chrono>
#include <thread>

#include "runtime.cuh"

KERNEL marked(unsigned *words, unsigned mark)
{
    words[global_index()] += mark;
}

KERNEL replayed(unsigned *words)
{
    words[global_index()] ^= 0x55;
}

KERNEL lasting(long long cycles)
{
    for (long long end = clock64() + cycles; clock64() < end;)
        continue;
}

KERNEL awaiting(volatile unsigned *words)
{
    for (long long end = clock64() + 8000000000; words[0] != 1 && clock64() < end;)
        continue;
    words[1] = words[0];
}

KERNEL releasing(volatile unsigned *words)
{
    words[0] = 1;
}

static cudaStream_t stream_new()
{
    cudaStream_t stream;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void pause_ms(int ms)
{
    std::this_thread::sleep_for(std::chrono::milliseconds(ms));
}

/* Each size is a power of two of its own, so a sum tells which calls were seen. */
SCENARIO(memory)
{
    static char host[1 << 16];
    cudaStream_t stream = stream_new();
    char *device, *ordered, *pinned, *mapped, *rows;
    size_t pitch;
    cudaEvent_t event;

    CHECK(cudaMalloc(&device, 1 << 16));
    CHECK(cudaMallocAsync(&ordered, 1 << 15, stream));
    CHECK(cudaMallocHost(&pinned, 1 << 14));
    CHECK(cudaHostAlloc(&mapped, 1 << 13, cudaHostAllocMapped));
    CHECK(cudaMallocPitch(&rows, &pitch, 100, 2));
    REQUIRE(cudaMalloc(&rows, 1ull << 50) && cudaGetLastError());
    print_expected("device_bytes", (3 << 15) + 2 * pitch);
    print_expected("pinned_bytes", 3 << 13);
    print_expected("malloc_bytes", 1 << 16);
    print_expected("malloc_address", (uintptr_t)device);
    print_expected("malloc_failures", 1);

    cudaMemcpy3DParms layers = {};
    layers.srcPtr = make_cudaPitchedPtr(host, 64, 64, 8);
    layers.dstPtr = make_cudaPitchedPtr(device, 128, 128, 8);
    layers.extent = make_cudaExtent(32, 4, 2);
    layers.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy(device, host, 1, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(host, device, 2, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy(device + 64, device, 4, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpy(device, host, 8, cudaMemcpyDefault));
    CHECK(cudaMemcpyAsync(ordered, pinned, 16, cudaMemcpyHostToDevice, stream));
    CHECK(cudaMemcpyAsync(pinned, device, 32, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpy2D(host, 32, device, 64, 16, 4, cudaMemcpyDeviceToHost));
    CHECK(cudaMemcpy2DAsync(ordered, 64, device, 64, 32, 4, cudaMemcpyDefault, stream));
    CHECK(cudaMemcpy3D(&layers));
    print_expected("to_device", 1 + 8 + 16 + 256);
    print_expected("to_host", 2 + 32 + 64);
    print_expected("within_device", 4 + 128);
    print_expected("memcpy_bytes", 1 + 2 + 4 + 8);
    print_expected("memcpy_async_bytes", 16 + 32);

    CHECK(cudaEventCreate(&event));
    CHECK(cudaEventRecord(event, stream));
    CHECK(cudaEventSynchronize(event));
    CHECK(cudaFreeAsync(ordered, stream));
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(device));
    print_expected("waits", 0x10101);
    print_expected("freed", (uintptr_t)ordered + (uintptr_t)pinned + (uintptr_t)device);
    print_expected("free_address", (uintptr_t)device);
}

SCENARIO(rarer_memory)
{
    cudaStream_t stream = stream_new();
    cudaMemPool_t pool;
    char *device, *pinned;

    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMallocFromPoolAsync(&device, 4096, pool, stream));
    CHECK(cudaMallocHost(&pinned, 64));
    CHECK(cudaStreamSynchronize(stream));
    print_expected("device_bytes", 4096);

    void *to[] = {device, pinned};
    const void *from[] = {pinned + 32, device + 32};
    size_t sizes[] = {4, 8}, first = 0;
    cudaMemcpyAttributes order = {cudaMemcpySrcAccessOrderStream};

    CHECK(cudaMemcpyPeer(device, 0, device + 64, 0, 1));
    CHECK(cudaMemcpyPeerAsync(device, 0, device + 64, 0, 2, stream));
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, stream));
    CHECK(cudaStreamSynchronize(stream));
    print_expected("within_device", 1 + 2);
    print_expected("to_device", 4);
    print_expected("to_host", 8);
}

/* The capture is long, and the clock is calibrated meanwhile. */
static void replay(cudaStream_t stream, unsigned *words, int times)
{
    cudaGraph_t graph;
    cudaGraphExec_t runnable;

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    replayed<<<2, 32, 0, stream>>>(words);
    pause_ms(100);
    CHECK(cudaMemcpyAsync(words + 64, words, 8, cudaMemcpyDefault, stream));
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph));
    while (times--)
        CHECK(cudaGraphLaunch(runnable, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void launch_in_every_way()
{
    Words words(192);
    cudaStream_t stream = stream_new();
    cudaLaunchConfig_t config = {dim3(3, 2), dim3(16, 2), 0, stream};
    unsigned mark = 4;
    void *arguments[] = {&words.device, &mark};

    replay(stream, words.device, 3);
    marked<<<dim3(3, 2), dim3(16, 2)>>>(words.device, 1);
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaLaunchKernelEx(&config, marked, words.device, 2u));
    CHECK(cudaLaunchCooperativeKernel((void *)marked, 6, 32, arguments, 0, stream));
}

SCENARIO(launches)
{
    launch_in_every_way();
    print_expected("threads_launched", 3 * 192);
    print_expected("threads_announced", 3 * 192);
    print_expected("marks", 7);
    print_expected("captured", 2);
    print_expected("graph_launches", 3);
    print_expected("grid_heights", 1 + 2 + 2);
}

SCENARIO(latencies)
{
    launch_in_every_way();
    lasting<<<1, 2048>>>(0);
    REQUIRE(cudaGetLastError());
    for (int i = 0; i < 2000; i++)
        lasting<<<1, 32>>>(i % 100 * 100);
    CHECK(cudaDeviceReset());
    lasting<<<1, 32>>>(0);
    CHECK(cudaDeviceSynchronize());
    print_expected("paired", 3 + 2001);
    print_expected("in_graphs", 3);
    print_expected("unpaired", 0);
    print_expected("negative", 0);
}

/* Short kernels, then one that fills the GPU for longer than a cached clock is good. */
SCENARIO(timeline)
{
    constexpr int rounds = 200;
    int processors;

    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    for (int i = 1; i <= rounds; i++) {
        if (i == rounds - 20)
            lasting<<<2 * processors, 1024>>>(1200000000);
        else
            lasting<<<1, 32>>>(0);
        CHECK(cudaDeviceSynchronize());
        pause_ms(3);
    }
    print_expected("in_order", rounds);
}

/* The first probed launch comes while a kernel waits for it. */
SCENARIO(awaited)
{
    Words words(2);
    cudaFuncAttributes attributes;

    CHECK(cudaMemset(words.device, 0, words.bytes()));
    CHECK(cudaFuncGetAttributes(&attributes, releasing)); /* loads it */
    CHECK(cudaDeviceSynchronize());
    awaiting<<<1, 1, 0, stream_new()>>>(words.device);
    releasing<<<1, 1, 0, stream_new()>>>(words.device);
    REQUIRE(words.fetch()[1] == 1);
    print_expected("paired", 1);
}
