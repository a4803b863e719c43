/* Programs without races, whose graphs cannot be checked in full. */
#include "race_graphs/building.h"

static void overwrite(void *cells)
{
    *(volatile unsigned *)cells = 0;
}

/* The driver runs this function itself, between two copies of its memory. */
static void add_host_and_allocation(CUgraphNode after)
{
    CUDA_MEM_ALLOC_NODE_PARAMS wanted = {.bytesize = CELL_BYTES};
    void *pinned;

    CHECK(cuMemHostAlloc(&pinned, CELL_BYTES, 0));
    CUgraphNode allocated = NODE(MemAllocNode, after, &wanted);
    CUgraphNode changed = HOST(COPY(allocated, pinned, the.cells), overwrite, pinned);

    NODE(MemFreeNode, COPY(changed, wanted.dptr, pinned), wanted.dptr);
}

/* Has a graph that cannot be replayed as it is, for the reason in the argument. */
SCENARIO(with)
{
    const char *reason = arguments[0];
    CUgraphNode node = KERNEL(NULL, 1, the.cells), last = KERNEL(NULL, 2, the.cells), made;
    CUgraphEdgeData edge = {.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC,
                            .from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC};
    CUgraphNodeParams any = {.type = CU_GRAPH_NODE_TYPE_EMPTY};

    if (!strcmp(reason, "launch-order"))
        edge = (CUgraphEdgeData){.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER};
    else if (!strcmp(reason, "conditional"))
        any.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    else if (!strcmp(reason, "unknown"))
        any.type = CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL;
    else if (!strcmp(reason, "host"))
        add_host_and_allocation(last);
    else if (!strcmp(reason, "updatable"))
        CHECK(cuGraphKernelNodeSetAttribute(
            node, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE,
            &(CUkernelNodeAttrValue){.deviceUpdatableKernelNode.deviceUpdatable = 1}));
    CHECK(cuGraphAddDependencies_v2(the.graph, &node, &last, &edge, 1));
    CHECK(cuGraphAddNode(&made, the.graph, &last, 1, &any));
    CUgraphExec executable = instantiate(the.graph, 0);

    CHECK(cuGraphLaunch(executable, the.stream));
    if (!strcmp(reason, "device"))
        instantiate(the.graph, CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH);
    CHECK(cuGraphLaunch(executable, the.other));
    LAUNCH(the.other, 1, the.cells);
    CHECK(cuStreamSynchronize(the.other));
    finish_with(the.cells, 7);
}

SCENARIO(shared_limit)
{
    CUDA_KERNEL_NODE_PARAMS *kernel = ADDING(1, the.cells);

    kernel->sharedMemBytes = 2048;
    CHECK(cuFuncSetAttribute(the.add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 2048));
    NODE(KernelNode_v2, NULL, kernel);
    CUgraphExec executable = instantiate(the.graph, 0);

    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuFuncSetAttribute(the.add, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024));
    CHECK(cuGraphLaunch(executable, the.stream));
    finish_with(the.cells, 2);
}

SCENARIO(other_gpu)
{
    CUstream elsewhere;

    KERNEL(NULL, 1, the.cells);
    CUgraphExec executable = instantiate(the.graph, 0);

    gpu_open(1);
    CHECK(cuStreamCreate(&elsewhere, CU_STREAM_NON_BLOCKING));
    CHECK(cuGraphLaunch(executable, elsewhere));
    CHECK(cuStreamSynchronize(elsewhere));
    CHECK(cuCtxSetCurrent(the.context));
    finish_with(the.cells, 1);
}

/* The stand-in takes such a block in a node, but not in a launch. The other branch must join. */
SCENARIO(refused)
{
    CUDA_KERNEL_NODE_PARAMS *kernel = ADDING(1, the.cells);

    kernel->blockDimX = 2048;
    CUgraphNode first = MEMSET(NULL, 1, the.cells);

    MEMSET(NULL, 2, the.spare);
    MEMSET(NODE(KernelNode_v2, first, kernel), 3, the.cells);
    EXPECT(cuGraphLaunch(instantiate(the.graph, 0), the.stream) == CUDA_ERROR_INVALID_VALUE);
    LAUNCH(the.stream, 1, the.spare);
    finish_with(the.cells, 1);
    finish_with(the.spare, 3);
}

/* A chain of the argument's length waits, by an event, for a value that comes after the launch. */
SCENARIO(held)
{
    CUevent event = event_new();
    CUgraphNode last = NODE(EventWaitNode, NULL, event);
    CUstream sender;

    for (long left = strtol(arguments[0], NULL, 10); left; left--)
        last = MEMSET(last, 7, the.cells);
    CHECK(cuStreamCreate(&sender, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamWaitValue32_v2(the.other, the.spare, 1, CU_STREAM_WAIT_VALUE_EQ));
    CHECK(cuEventRecord(event, the.other));
    KERNEL(last, 1, the.cells);
    run_graph();
    CHECK(cuMemsetD32Async(the.cells, 2, LAUNCH_THREADS, sender));
    CHECK(cuStreamWriteValue32_v2(sender, the.spare, 1, 0));
    finish_with(the.cells, 8);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {ROW(with), ROW(shared_limit), ROW(other_gpu),
                                                ROW(refused), ROW(held)};

    (void)argc;
    return run_scenario(scenarios, ARRAY_COUNT(scenarios), argv);
}
