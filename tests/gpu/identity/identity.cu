/* Every launch has 128 threads and a first argument of its own, and every graph four kernels. */
#include <cuda.h>

#include <chrono>
#include <thread>

#include "runtime.cuh"

enum { BLOCKS = 2, BLOCK = 64, THREADS = BLOCKS * BLOCK, GRAPH_KERNELS = 4, MOST = 4096 };

KERNEL numbered(unsigned *words, long long cycles)
{
    for (long long end = clock64() + cycles; clock64() < end;)
        continue;
    words[global_index()] = scramble(words[global_index()]);
}

KERNEL other(unsigned *words, long long cycles)
{
    words[global_index()] += cycles;
}

KERNEL idle()
{
}

KERNEL parent(unsigned *words)
{
    numbered<<<BLOCKS, BLOCK>>>(words, 0);
}

KERNEL graph_parent(cudaGraphExec_t graph)
{
    cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
}

KERNEL gate(volatile unsigned *words)
{
    for (long long end = clock64() + 16000000000; words[0] != 1 && clock64() < end;)
        continue;
    words[1] = words[0];
}

KERNEL open_gate(volatile unsigned *words)
{
    words[0] = 1;
}

/* Launch n has part n of the words. */
struct Parts : Words {
    Parts() : Words(MOST * THREADS)
    {
    }

    unsigned *operator[](unsigned n) const
    {
        return device + n * THREADS;
    }
};

static cudaStream_t stream_new()
{
    cudaStream_t stream;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void launch(unsigned *words, cudaStream_t stream, long long cycles = 0,
                   decltype(numbered) *kernel = numbered)
{
    kernel<<<BLOCKS, BLOCK, 0, stream>>>(words, cycles);
    CHECK(cudaGetLastError());
}

template <typename Work> static void in_threads(unsigned count, Work work)
{
    std::vector<std::thread> threads;

    for (unsigned i = 0; i < count; i++)
        threads.emplace_back(work, i);
    for (std::thread &thread : threads)
        thread.join();
}

template <typename Work> static cudaGraph_t capture(Work work)
{
    cudaStream_t stream = stream_new();
    cudaGraph_t graph;
    size_t nodes;

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    work(stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaStreamDestroy(stream));
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    printf("nodes %zu\n", nodes);
    return graph;
}

static cudaGraph_t chain(unsigned *words, long long cycles, unsigned length = GRAPH_KERNELS,
                         decltype(numbered) *kernel = numbered)
{
    return capture([&](cudaStream_t stream) {
        for (unsigned i = 0; i < length; i++)
            launch(words + i * THREADS, stream, cycles, kernel);
    });
}

static cudaGraphExec_t instantiate(cudaGraph_t graph, unsigned long long flags = 0)
{
    cudaGraphExec_t executable;

    CHECK(cudaGraphInstantiate(&executable, graph, flags));
    return executable;
}

template <typename Function> static Function *driver_call(const char *name)
{
    void *function;

    CHECK(cudaGetDriverEntryPointByVersion(name, &function, 13000, cudaEnableDefault));
    return (Function *)function;
}
#define DRIVER(name, ...) CHECK(driver_call<decltype(name)>(#name)(__VA_ARGS__))

/* The first streams are slow, so their markers run long after those of later launches. */
SCENARIO(streams)
{
    enum { HOST_THREADS = 4, ROUNDS = 400, SCRATCH = 1 << 20 };
    Parts parts;
    char *scratch;

    CHECK(cudaMalloc(&scratch, SCRATCH));
    in_threads(HOST_THREADS, [&](unsigned thread) {
        cudaStream_t streams[] = {stream_new(), stream_new()};

        for (unsigned i = 0; i < ROUNDS; i++) {
            launch(parts[thread * ROUNDS + i], streams[i % 2], 200000 >> 2 * thread);
            if (i % 3)
                CHECK(cudaMemsetAsync(scratch, 0, SCRATCH, streams[i % 2]));
        }
    });
}

/* Two executables of one graph would race on its words, so they only meet those of another. */
SCENARIO(replays)
{
    Parts parts;
    cudaStream_t streams[] = {stream_new(), stream_new(), stream_new(), nullptr,
                              cudaStreamPerThread};
    cudaGraph_t graphs[] = {chain(parts[0], 50000), chain(parts[4], 20000)};
    cudaGraphExec_t executables[3][2];
    unsigned next = 8;

    for (auto &pair : executables) {
        launch(parts[next++], streams[0]);
        pair[0] = instantiate(graphs[0]);
        pair[1] = instantiate(graphs[1]);
    }
    for (unsigned round = 0; round < 6; round++) {
        for (unsigned i = 0; i < 40; i++) {
            CHECK(cudaGraphLaunch(executables[round % 3][i % 2], streams[i % 5]));
            launch(parts[next++], streams[i % 3]);
        }
        CHECK(cudaDeviceSynchronize());
    }
}

SCENARIO(kinds)
{
    Parts parts;
    cudaStream_t stream = stream_new();
    cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
    cudaLaunchConfig_t config = {BLOCKS, BLOCK, 0, stream, &early, 1};
    long long cycles = 20000;

    early.val.programmaticStreamSerializationAllowed = 1;
    in_threads(2, [&](unsigned thread) {
        for (unsigned i = thread * 1000, end = i + 200; i < end;) {
            unsigned *words = parts[i++];
            void *arguments[] = {&words, &cycles};

            CHECK(cudaLaunchCooperativeKernel(numbered, BLOCKS, BLOCK, arguments, 0, stream));
            for (cudaStream_t given : {cudaStream_t(), cudaStreamLegacy, cudaStreamPerThread})
                launch(parts[i++], given, cycles);
            for (unsigned link = 0; link < 4; link++)
                CHECK(cudaLaunchKernelEx(&config, numbered, parts[i++], cycles));
        }
    });
}

/* A launch before each change would lend its name to any kernel that got a new grid id. */
SCENARIO(changed_graphs)
{
    Parts parts;
    cudaStream_t stream = stream_new();
    cudaGraph_t graph = chain(parts[0], 0), update = chain(parts[4], 7, GRAPH_KERNELS, other);
    cudaGraphExec_t executable = instantiate(graph);
    cudaGraphExecUpdateResultInfo info;
    cudaGraphNode_t nodes[GRAPH_KERNELS];
    size_t count = GRAPH_KERNELS;
    unsigned next = 9, *words = parts[8];
    long long cycles = 0;
    void *arguments[] = {&words, &cycles};
    cudaKernelNodeParams node = {(void *)other, 1, THREADS, 0, arguments};
    auto replay = [&] {
        CHECK(cudaGraphLaunch(executable, stream));
        launch(parts[next++], stream);
    };

    CHECK(cudaGraphGetNodes(graph, nodes, &count));
    CHECK(cudaGraphUpload(executable, stream));
    replay();
    CHECK(cudaGraphExecKernelNodeSetParams(executable, nodes[1], &node));
    replay();
    CHECK(cudaGraphNodeSetEnabled(executable, nodes[2], 0));
    CHECK(cudaGraphNodeSetEnabled(executable, nodes[2], 1));
    replay();
    CHECK(cudaGraphExecUpdate(executable, update, &info));
    replay();
    for (unsigned i = 0; i < 50; i++) {
        cudaGraphInstantiateParams upload = {cudaGraphInstantiateFlagUpload, stream};

        CHECK(cudaGraphExecDestroy(executable));
        CHECK(cudaGraphInstantiateWithParams(&executable, graph, &upload));
        if (i % 2)
            replay();
    }
}

/* Two branches: a child graph, and a memset before a conditional node. */
SCENARIO(nested_graphs)
{
    Parts parts;
    cudaStream_t streams[] = {stream_new(), stream_new()};
    cudaGraphNodeParams condition = {cudaGraphNodeTypeConditional};
    cudaMemsetParams fill = {parts[4], 0, 7, 4, THREADS, 1};
    cudaGraphNode_t filled, node;
    cudaGraph_t graph;

    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, chain(parts[0], 30000, 2)));
    CHECK(cudaGraphAddMemsetNode(&filled, graph, nullptr, 0, &fill));
    CHECK(cudaGraphConditionalHandleCreate(&condition.conditional.handle, graph, 1,
                                           cudaGraphCondAssignDefault));
    condition.conditional.type = cudaGraphCondTypeIf;
    condition.conditional.size = 1;
    CHECK(cudaGraphAddNode(&node, graph, &filled, nullptr, 1, &condition));
    CHECK(cudaGraphAddChildGraphNode(&node, condition.conditional.phGraph_out[0], nullptr, 0,
                                     chain(parts[2], 0, 2)));
    launch(parts[5], streams[0]);
    cudaGraphExec_t executable = instantiate(graph);
    for (unsigned i = 0; i < 10; i++) {
        launch(parts[6 + i], streams[0]);
        CHECK(cudaGraphLaunch(executable, streams[i % 2]));
    }
}

SCENARIO(graphs_and_launches)
{
    Parts parts;

    in_threads(4, [&](unsigned thread) {
        cudaStream_t stream = stream_new();

        for (unsigned i = thread * 1000, end = i + 600; i < end; i += 12) {
            cudaGraphExec_t executable = instantiate(chain(parts[i], 0));

            for (unsigned j = GRAPH_KERNELS; j < 12; j++)
                launch(parts[i + j], stream);
            CHECK(cudaGraphLaunch(executable, stream));
            CHECK(cudaGraphExecDestroy(executable));
        }
    });
}

static void use_context(unsigned *words, unsigned first)
{
    cudaStream_t stream = stream_new();
    cudaGraphExec_t executable = instantiate(chain(words + first * THREADS, 0));

    for (unsigned i = first + GRAPH_KERNELS; i < first + 100; i++) {
        launch(words + i * THREADS, i % 2 ? stream : nullptr, 10000);
        CHECK(cudaGraphLaunch(executable, stream));
    }
    CHECK(cudaDeviceSynchronize());
}

SCENARIO(contexts)
{
    CHECK(cudaFree(nullptr));
    in_threads(2, [&](unsigned thread) {
        CUcontext context;

        if (thread)
            DRIVER(cuCtxCreate, &context, nullptr, 0, 0);
        use_context(Parts().device, 0);
    });
    CHECK(cudaDeviceReset());
    use_context(Parts().device, 0);
}

SCENARIO(green)
{
    Parts parts;
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    unsigned groups = 1;

    DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &all, nullptr, 0, 16);
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuCtxFromGreenCtx, &context, green);
    in_threads(2, [&](unsigned thread) {
        if (thread)
            DRIVER(cuCtxSetCurrent, context);
        use_context(parts.device, thread * 1000);
    });
}

/* Goes round the table more than once, with an old graph replaying meanwhile. */
SCENARIO(laps)
{
    Parts parts;
    cudaStream_t streams[] = {stream_new(), stream_new()};
    cudaGraphExec_t executable = instantiate(chain(parts[0], 100000));

    for (unsigned i = 0; i < 1500; i++) {
        for (unsigned j = 0; j < 61; j++)
            idle<<<1, 1, 0, streams[0]>>>();
        launch(parts[GRAPH_KERNELS + i], streams[0]);
        CHECK(cudaGraphLaunch(executable, streams[1]));
    }
}

SCENARIO(children)
{
    Parts parts;

    for (unsigned i = 0; i < 100; i += 2) {
        launch(parts[i], nullptr);
        parent<<<1, 1>>>(parts[i + 1]);
    }
}

SCENARIO(device_graph)
{
    Parts parts;
    cudaStream_t stream = stream_new();
    cudaGraph_t graph = chain(parts[0], 0);

    launch(parts[4], stream);
    cudaGraphExec_t child = instantiate(graph, cudaGraphInstantiateFlagDeviceLaunch);
    cudaGraphExec_t outer =
        instantiate(capture([&](cudaStream_t in) { graph_parent<<<1, 1, 0, in>>>(child); }));
    CHECK(cudaGraphUpload(child, stream));
    CHECK(cudaGraphLaunch(outer, stream));
    launch(parts[5], stream);
}

/* One thread is blocked in a launch until the other's launches have run. */
SCENARIO(full_queue)
{
    Parts parts;
    cudaStream_t streams[] = {stream_new(), stream_new()};

    open_gate<<<1, 1>>>(parts[1]);
    launch(parts[2], streams[1]);
    CHECK(cudaDeviceSynchronize());
    gate<<<1, 1, 0, streams[0]>>>(parts[0]);
    in_threads(2, [&](unsigned thread) {
        std::this_thread::sleep_for(std::chrono::milliseconds(300 * thread));
        for (unsigned i = 0; i < (thread ? 10 : 3000); i++)
            launch(parts[(thread ? 10 : 100) + i], streams[thread]);
        if (thread)
            open_gate<<<1, 1, 0, streams[1]>>>(parts[0]);
    });
    printf("opened %u\n", parts.fetch()[1]);
}
