/* What test_identity.py traces. Each launch has cells of its own, and each graph two kernels. The
 * stand-in runs a stream's work only when it is waited for, so these choose the order. */
#include <pthread.h>
#include <sys/wait.h>

#include "agent/gpu.h"

CUresult cuLaunchKernel_ptsz(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                             unsigned, CUstream, void **, void **);

enum { STREAMS = 4 };

static CUcontext context;
static CUfunction kernel;
static CUstream streams[STREAMS];

static void prepare(int ordinal)
{
    context = gpu_open(ordinal);
    kernel = function_of(module_from("both.fatbin"), "add_one");
    for (size_t i = 0; i < STREAMS; i++)
        CHECK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
}

static void finish_backwards(void)
{
    for (size_t i = STREAMS; i--;)
        CHECK(cuStreamSynchronize(streams[i]));
    CHECK(cuCtxSynchronize());
}

static CUdeviceptr cells_unset(void)
{
    CUdeviceptr cells;

    CHECK(cuMemAlloc_v2(&cells, LAUNCH_THREADS * sizeof(unsigned)));
    return cells;
}

static void launch_in(size_t stream)
{
    launch(kernel, streams[stream % STREAMS], cells_unset());
}

static CUgraph capture(void)
{
    CUdeviceptr cells = cells_unset();
    CUstream stream;
    CUgraph graph;

    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(kernel, stream, cells);
    launch(kernel, stream, cells);
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph, unsigned flags)
{
    CUgraphExec executable;

    CHECK(cuGraphInstantiateWithFlags(&executable, graph, flags));
    return executable;
}

static void kinds(char **arguments)
{
    CUdeviceptr cells;
    void *parameters[] = {&cells};

    (void)arguments;
    prepare(0);
    for (size_t i = 0; i < 2ul * STREAMS; i++)
        launch_in(i);
    launch(kernel, NULL, cells_unset());
    cells = cells_unset();
    CHECK(cuLaunchKernel_ptsz(kernel, SHAPE, NULL, parameters, NULL));
    cells = cells_unset();
    CHECK(cuLaunchKernelEx(&(CUlaunchConfig){SHAPE, .hStream = streams[1]}, kernel, parameters,
                           NULL));
    cells = cells_unset();
    CHECK(cuLaunchCooperativeKernel(kernel, SHAPE, streams[2], parameters));
    finish_backwards();
}

static void *launch_often(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    for (size_t i = 0; i < 25; i++)
        launch_in(i);
    return unused;
}

static void threads(char **arguments)
{
    pthread_t started[STREAMS];

    (void)arguments;
    prepare(0);
    for (size_t i = 0; i < STREAMS; i++)
        EXPECT(!pthread_create(&started[i], NULL, launch_often, NULL));
    for (size_t i = 0; i < STREAMS; i++)
        EXPECT(!pthread_join(started[i], NULL));
    finish_backwards();
}

static void replays(char **arguments)
{
    (void)arguments;
    prepare(0);
    CUgraph graph = capture();

    launch_in(0);
    CUgraphExec first = instantiate(graph, 0), second = instantiate(graph, 0);
    for (size_t i = 0; i < 9; i++) {
        CHECK(cuGraphLaunch(i % 3 ? first : second, streams[i % STREAMS]));
        launch_in(i + 1);
    }
    CHECK(cuGraphExecDestroy(first));
    CHECK(cuGraphExecDestroy(instantiate(graph, 0)));
    CHECK(cuGraphLaunch(instantiate(graph, 0), NULL));
    finish_backwards();
}

static void contexts(char **arguments)
{
    pid_t child = fork();
    int status;

    (void)arguments;
    for (int round = 0; round < 3; round++) {
        prepare(round % 2);
        launch_in(0);
        CHECK(cuGraphLaunch(instantiate(capture(), 0), streams[1]));
        finish_backwards();
        if (!round)
            CHECK(cuDevicePrimaryCtxReset_v2(0));
    }
    EXPECT(!child || (waitpid(child, &status, 0) == child && !status));
}

/* Between a marker and its launch, as other threads' memsets would. */
static unsigned foreign_grids;

static void use_up_ids(void)
{
    standin_use_grid_ids(foreign_grids);
}

static void after_the_marker(void)
{
    standin_before_call("launch", use_up_ids);
}

static void crowded(char **arguments)
{
    prepare(0);
    launch_in(0);
    foreign_grids = strtoul(arguments[0], NULL, 10);
    standin_before_call("launch", after_the_marker);
    launch_in(1);
    launch_in(2);
    finish_backwards();
}

/* The table goes round while the first launch and a replay wait. */
static void lapped(char **arguments)
{
    prepare(0);
    standin_use_grid_ids(strtoull(arguments[0], NULL, 10));
    launch_in(0);
    CHECK(cuGraphLaunch(instantiate(capture(), 0), streams[0]));
    standin_use_grid_ids(65536 - 16);
    launch_in(1);
    finish_backwards();
}

static void *launch_once(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    launch_in(3);
    return unused;
}

static void await_another_thread(void)
{
    pthread_t thread;

    EXPECT(!pthread_create(&thread, NULL, launch_once, NULL) && !pthread_join(thread, NULL));
}

static void await_in_the_next_launch(void)
{
    standin_before_call("launch", await_another_thread);
}

/* A call does not return until another thread has launched. */
static void blocked(char **arguments)
{
    prepare(0);
    launch_in(0);
    standin_before_call("launch", strcmp(arguments[0], "marker") ? await_in_the_next_launch
                                                                 : await_another_thread);
    launch_in(1);
    standin_use_grid_ids(256);
    launch_in(2);
    finish_backwards();
}

static void from_device(char **arguments)
{
    (void)arguments;
    prepare(0);
    CUgraph graph = capture();

    launch_in(0);
    CHECK(cuGraphLaunch(instantiate(graph, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH), streams[0]));
    launch_in(1);
    finish_backwards();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"kinds", kinds},       {"threads", threads},         {"replays", replays},
        {"contexts", contexts}, {"crowded", crowded},         {"lapped", lapped},
        {"blocked", blocked},   {"from_device", from_device},
    };

    (void)argc;
    return scenario_main(scenarios, ARRAY_COUNT(scenarios), argv);
}
