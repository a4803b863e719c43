/* Changes to executable graphs. Each makes a race in the `racy` run, and none in the other. */
#include "race_graphs/building.h"

/* Where a changed node is to go: to the other branch's cells, or to its own. */
static CUdeviceptr target(void)
{
    return the.ordered ? the.spare : the.cells;
}

static void launch_and_wait(CUgraphExec executable)
{
    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuStreamSynchronize(the.stream));
}

/* After one launch, so that the change meets a graph that has been prepared. */
static CUgraphExec launched(void)
{
    CUgraphExec executable = instantiate(the.graph, 0);

    launch_and_wait(executable);
    return executable;
}

SCENARIO(set_kernel)
{
    KERNEL(NULL, 1, the.cells);                    /* set_kernel */
    CUgraphNode node = KERNEL(NULL, 1, the.spare); /* set_kernel */
    CUgraphExec executable = launched();

    CHECK(cuGraphExecKernelNodeSetParams(
        executable, node,
        &(CUDA_KERNEL_NODE_PARAMS_v1){the.add, SHAPE, .kernelParams = ARGUMENTS(2, the.spare)}));
    launch_and_wait(executable);
    CUkernel kernel = kernel_of(library_from("kernels.cubin"), "add");

    CHECK(cuGraphExecKernelNodeSetParams_v2(
        executable, node,
        &(CUDA_KERNEL_NODE_PARAMS){NULL, SHAPE, ARGUMENTS(4, target()), .kern = kernel}));
    CHECK(cuGraphKernelNodeSetParams_v2(node, ADDING(100, the.spare)));
    launch_and_wait(executable);
    finish_with(the.spare, 7);
}

SCENARIO(set_copy)
{
    CUdeviceptr first = cells_new(), source = cells_new();

    CHECK(cuMemsetD32_v2(source, 3, LAUNCH_THREADS));
    CHECK(cuCtxSynchronize());
    KERNEL(NULL, 1, the.cells);                   /* set_copy */
    CUgraphNode node = COPY(NULL, first, source); /* set_copy */
    CUgraphExec executable = launched();

    CHECK(cuGraphExecMemcpyNodeSetParams(executable, node, COPYING(the.spare, source), NULL));
    launch_and_wait(executable);
    CUgraphNodeParams any = {CU_GRAPH_NODE_TYPE_MEMCPY,
                             .memcpy.copyParams = *COPYING(source, target())};

    CHECK(cuMemsetD32Async(source, 0, LAUNCH_THREADS, the.stream));
    CHECK(cuGraphExecNodeSetParams(executable, node, &any));
    launch_and_wait(executable);
    finish_with(source, 3);
}

SCENARIO(set_memset)
{
    KERNEL(NULL, 1, the.cells);                    /* set_memset */
    CUgraphNode node = MEMSET(NULL, 1, the.spare); /* set_memset */
    CUgraphExec executable = launched();

    CHECK(cuGraphExecMemsetNodeSetParams(executable, node, FILLING(8, target()), the.context));
    launch_and_wait(executable);
    finish_with(the.spare, 8);
}

static void count(void *counter)
{
    ++*(unsigned *)counter;
}

SCENARIO(set_event)
{
    CUevent unused = event_new(), from_graph = event_new(), to_graph = event_new();
    unsigned calls[2] = {0};
    CUgraphNode awaited = NODE(EventWaitNode, NULL, unused);
    CUgraphNode host = HOST(KERNEL(awaited, 1, the.cells), count, &calls[0]); /* set_event */
    CUgraphNode recorded = NODE(EventRecordNode, host, event_new());
    CUgraphExec executable = launched();

    CHECK(
        cuGraphExecHostNodeSetParams(executable, host, &(CUDA_HOST_NODE_PARAMS){count, &calls[1]}));
    CHECK(cuGraphExecEventWaitNodeSetEvent(executable, awaited, to_graph));
    CHECK(cuGraphExecEventRecordNodeSetEvent(executable, recorded,
                                             the.ordered ? from_graph : unused));
    CHECK(cuMemsetD32Async(the.cells, 10, LAUNCH_THREADS, the.other));
    CHECK(cuEventRecord(to_graph, the.other));
    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuStreamWaitEvent(the.other, from_graph, 0));
    LAUNCH(the.other, 2, the.cells); /* set_event */
    finish_with(the.cells, 13);
    EXPECT(calls[0] == 1 && calls[1] == 1);
}

SCENARIO(set_child)
{
    KERNEL(MEMSET(NULL, 1, the.spare), 1, the.spare);
    CUgraph first = take_graph();

    KERNEL(MEMSET(NULL, 5, the.spare), 2, target()); /* set_child */
    CUgraph second = take_graph();

    KERNEL(NULL, 1, the.cells); /* set_child */
    CUgraphNode node = NODE(ChildGraphNode, NODE(EmptyNode, NULL), first);
    CUgraphExec executable = launched();

    CHECK(cuGraphExecChildGraphNodeSetParams(executable, node, second));
    CHECK(cuGraphDestroy(second));
    launch_and_wait(executable);
    finish_with(the.spare, 7);
}

SCENARIO(enable)
{
    KERNEL(NULL, 1, the.cells);                    /* enable */
    CUgraphNode node = MEMSET(NULL, 9, the.cells); /* enable */
    CUgraphExec executable = instantiate(the.graph, 0);

    CHECK(cuGraphNodeSetEnabled(executable, node, 0));
    launch_and_wait(executable);
    CHECK(cuGraphNodeSetEnabled(executable, node, !the.ordered));
    launch_and_wait(executable);
    finish_with(the.cells, 2);
}

static void join(CUgraphNode first, CUgraphNode second)
{
    CUgraphNode end;

    CHECK(cuGraphAddEmptyNode(&end, the.graph, (CUgraphNode[]){first, second}, 2));
}

/* The newer graph makes its nodes in another order. The old handles go on naming their partners,
 * which stay disabled. */
SCENARIO(update)
{
    CUgraphExecUpdateResultInfo info;
    CUgraphNode first = KERNEL(NULL, 1, the.cells), second = KERNEL(NULL, 1, the.spare);

    join(first, second);
    CUgraphExec executable = launched();

    CHECK(cuGraphNodeSetEnabled(executable, first, 0));
    take_graph();
    EXPECT(cuGraphExecUpdate_v2(executable, the.graph, &info) ==
           CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    CUgraphNode new_second = KERNEL(NULL, 10, target()); /* update */

    join(KERNEL(NULL, 20, the.cells), new_second); /* update */
    CHECK(cuGraphExecUpdate_v2(executable, the.graph, &info));
    CHECK(cuGraphDestroy(take_graph()));
    launch_and_wait(executable);
    CHECK(cuGraphNodeSetEnabled(executable, first, 1));
    launch_and_wait(executable);
    finish_with(the.cells, 21);
    finish_with(the.spare, 21);
}

/* One of the two memsets stays the same. */
SCENARIO(update_memsets)
{
    CUgraphExecUpdateResultInfo info;

    MEMSET(NULL, 1, the.cells);
    MEMSET(NULL, 1, the.spare);
    CUgraphExec executable = launched();

    take_graph();
    MEMSET(NULL, 1, the.cells); /* update_memsets */
    MEMSET(NULL, 2, target());  /* update_memsets */
    CHECK(cuGraphExecUpdate_v2(executable, the.graph, &info));
    CHECK(cuMemsetD32Async(the.cells, 0, LAUNCH_THREADS, the.stream));
    launch_and_wait(executable);
    finish_with(the.cells, 1);
    finish_with(the.spare, 2);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        ROW(set_kernel), ROW(set_copy), ROW(set_memset), ROW(set_event),
        ROW(set_child),  ROW(enable),   ROW(update),     ROW(update_memsets),
    };

    (void)argc;
    return run_scenario(scenarios, ARRAY_COUNT(scenarios), argv);
}
