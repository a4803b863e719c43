/* Programs without races, whose replays must do just what the driver's launch does. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "race_graphs/building.h"

__typeof__(cuGraphLaunch) cuGraphLaunch_ptsz;
__typeof__(cuGraphInstantiateWithParams) cuGraphInstantiateWithParams_ptsz;

SCENARIO(forms)
{
    struct {
        unsigned char value;
        CUdeviceptr cells;
    } buffer = {2, the.cells};
    size_t size = sizeof buffer;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CUDA_GRAPH_INSTANTIATE_PARAMS plain = {0};
    CUgraphExec executables[3];

    NODE(KernelNode, NULL, &(CUDA_KERNEL_NODE_PARAMS_v1){the.add, SHAPE, .extra = extra});
    NODE(KernelNode_v2, NULL,
         &(CUDA_KERNEL_NODE_PARAMS){function_of(the.module, "idle"), SHAPE, .extra = NULL});
    NODE(ChildGraphNode, NULL, graph_new());
    CHECK(cuGraphDestroyNode(MEMSET(NULL, 9, the.cells)));
    buffer.value = 100;
    CHECK(cuGraphInstantiate_v2(&executables[0], the.graph, NULL, NULL, 0));
    CHECK(cuGraphInstantiateWithParams(&executables[1], the.graph, &plain));
    CHECK(cuGraphInstantiateWithParams_ptsz(&executables[2], the.graph, &plain));
    CHECK(cuGraphLaunch(executables[0], NULL));
    CHECK(cuGraphLaunch_ptsz(executables[1], NULL));
    CHECK(cuGraphLaunch(instantiate(graph_new(), 0), CU_STREAM_PER_THREAD));
    CHECK(cuGraphLaunch(executables[2], CU_STREAM_LEGACY));
    cells_expect(the.cells, 6);
}

SCENARIO(attributes)
{
    CUgraphNode node = KERNEL(NULL, 1, the.cells);

    CHECK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                        &(CUkernelNodeAttrValue){.cooperative = 1}));
    CHECK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                        &(CUkernelNodeAttrValue){.clusterDim = {2, 1, 1}}));
    CHECK(cuGraphKernelNodeSetAttribute(node, CU_LAUNCH_ATTRIBUTE_PRIORITY,
                                        &(CUkernelNodeAttrValue){.priority = -3}));
    CHECK(cuGraphLaunch(instantiate(the.graph, 0), the.stream));
    CUgraphExec executable = instantiate(the.graph, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY);

    CHECK(cuGraphExecKernelNodeSetParams_v2(executable, node, ADDING(2, the.cells)));
    CHECK(cuGraphLaunch(executable, the.stream));
    finish_with(the.cells, 3);
}

static sem_t gate;

static void await_gate(void *unused)
{
    (void)unused;
    while (sem_wait(&gate))
        continue;
}

static void fill_behind_gate(void *cells)
{
    await_gate(NULL);
    for (size_t i = 0; i < LAUNCH_THREADS; i++)
        ((unsigned *)cells)[i] = 12;
}

/* A stream's copy would read the source at once, or wait within the launch. */
SCENARIO(pageable)
{
    static unsigned source[LAUNCH_THREADS], between[LAUNCH_THREADS];

    COPY(COPY(HOST(NULL, fill_behind_gate, source), between, source), the.cells, between);
    run_graph();
    sem_post(&gate);
    finish_with(the.cells, 12);
}

/* One branch ends only after the other has, and so does one graph after another. */
SCENARIO(concurrent)
{
    CUevent event = event_new();
    CUgraphNode held = HOST(NULL, await_gate, NULL);

    NODE(EventRecordNode, KERNEL(NULL, 1, the.spare), event);
    NODE(EmptyNode, held);
    KERNEL(held, 1, the.cells);
    run_graph();
    CHECK(cuEventSynchronize(event));
    NODE(EmptyNode, NULL);
    NODE(EmptyNode, NULL);
    KERNEL(NULL, 1, the.spare);
    CHECK(cuGraphLaunch(instantiate(the.graph, 0), the.other));
    CHECK(cuStreamSynchronize(the.other));

    /* The next stream may get the handle, but not the lanes. */
    CHECK(cuStreamDestroy_v2(the.stream));
    CHECK(cuStreamCreate(&the.stream, CU_STREAM_NON_BLOCKING));
    run_graph();
    CHECK(cuStreamSynchronize(the.stream));
    sem_post(&gate);
    finish_with(the.cells, 1);
    finish_with(the.spare, 3);
}

static void mark_released(void *released)
{
    *(_Atomic bool *)released = true;
}

static CUgraph graph_with_object(_Atomic bool *released)
{
    CUuserObject object;

    KERNEL(HOST(NULL, await_gate, NULL), 1, the.cells);
    CHECK(
        cuUserObjectCreate(&object, released, mark_released, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CHECK(cuGraphRetainUserObject(the.graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    return take_graph();
}

/* An update and then the destruction each drop an object that a running launch still needs. */
SCENARIO(objects)
{
    static _Atomic bool released[2];
    CUgraph first = graph_with_object(&released[0]), second = graph_with_object(&released[1]);
    CUgraphExec executable = instantiate(first, 0);
    CUgraphExecUpdateResultInfo info;

    CHECK(cuGraphDestroy(first));
    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuGraphExecUpdate_v2(executable, second, &info));
    CHECK(cuGraphDestroy(second));
    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuGraphExecDestroy(executable));
    EXPECT(!released[0] && !released[1]);
    sem_post(&gate);
    sem_post(&gate);
    cells_expect(the.cells, 2);
    while (!released[0] || !released[1])
        usleep(1000);
}

SCENARIO(errors)
{
    CUgraphNode node = KERNEL(NULL, 1, the.cells);
    CUgraphExec executable = instantiate(the.graph, 0), refused = NULL;
    CUDA_KERNEL_NODE_PARAMS *without_blocks = ADDING(50, the.cells);
    CUgraph graph;

    without_blocks->gridDimX = 0;
    EXPECT(cuGraphExecKernelNodeSetParams_v2(executable, node, without_blocks) ==
           CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuGraphInstantiateWithFlags(&refused, NULL, 0) == CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuGraphLaunch(NULL, the.stream) == CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuGraphDestroy(NULL) == CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuGraphExecDestroy(NULL) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuStreamBeginCapture_v2(the.other, CU_STREAM_CAPTURE_MODE_GLOBAL));
    EXPECT(cuGraphLaunch(executable, the.other) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    EXPECT(cuStreamEndCapture(the.other, &graph) == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    /* Nor does a first replay disturb a capture elsewhere. */
    CHECK(cuStreamBeginCapture_v2(the.other, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuStreamEndCapture(the.other, &graph));
    finish_with(the.cells, 1);
}

/* More branches than lanes, and in more streams than there are sets of lanes. */
SCENARIO(large)
{
    enum { BRANCHES = 40, LENGTH = 50, STREAMS = 40 };
    CUdeviceptr cells[BRANCHES];

    for (size_t branch = 0; branch < BRANCHES; branch++) {
        CUdeviceptr own = cells[branch] = cells_new();
        CUgraphNode last = NULL;

        for (size_t i = 0; i < LENGTH; i++)
            last = i % 10 == 9 ? KERNEL(last, 1, own) : MEMSET(last, i, own);
    }
    CHECK(cuCtxSynchronize());
    run_graph();
    CHECK(cuStreamSynchronize(the.stream));
    for (size_t branch = 0; branch < BRANCHES; branch++) {
        CUstream stream;

        cells_expect(cells[branch], LENGTH - 1);
        CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        NODE(EmptyNode, NULL);
        KERNEL(NULL, 1, cells[branch]);
        CHECK(cuGraphLaunch(instantiate(take_graph(), 0), stream));
    }
    for (size_t branch = 0; branch < STREAMS; branch++)
        cells_expect(cells[branch], LENGTH);
}

static pthread_t intruder;

static void *intrude(void *unused)
{
    CHECK(cuCtxSetCurrent(the.context));
    CHECK(cuMemsetD32Async(the.cells, 30, LAUNCH_THREADS, the.stream));
    return unused;
}

static void start_intruder(void)
{
    EXPECT(!pthread_create(&intruder, NULL, intrude, NULL));
    usleep(50000);
}

/* Another thread's work comes before or after a launch in the same stream, never within it. */
SCENARIO(shared_stream)
{
    KERNEL(NODE(EventRecordNode, MEMSET(NULL, 1, the.cells), event_new()), 1, the.cells);
    CUgraphExec executable = instantiate(the.graph, 0);

    CHECK(cuGraphLaunch(executable, the.stream));
    standin_before_call("cuEventRecordWithFlags", start_intruder);
    CHECK(cuGraphLaunch(executable, the.stream));
    EXPECT(!pthread_join(intruder, NULL));
    finish_with(the.cells, 30);
}

SCENARIO(reset)
{
    for (int round = 0; round < 3; round++) {
        KERNEL(MEMSET(NULL, 1, the.cells), 1, the.cells);
        KERNEL(NULL, 1, the.spare);
        CUgraphExec executable = instantiate(the.graph, 0);

        CHECK(cuGraphLaunch(executable, the.stream));
        finish_with(the.cells, 2);
        CHECK(cuDevicePrimaryCtxReset_v2(0));
        CHECK(cuGraphExecDestroy(executable));
        set_up(arguments);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        ROW(forms),  ROW(attributes), ROW(pageable),      ROW(concurrent), ROW(objects),
        ROW(errors), ROW(large),      ROW(shared_stream), ROW(reset),
    };

    (void)argc;
    EXPECT(!sem_init(&gate, 0, 0));
    return run_scenario(scenarios, ARRAY_COUNT(scenarios), argv);
}
