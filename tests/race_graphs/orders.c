/* Each scenario runs `racy` or `ordered`. The lines of its two accesses carry its name. */
#include "race_graphs/building.h"

SCENARIO(kernels)
{
    CUgraphNode first = KERNEL(NULL, 1, the.cells); /* kernels */

    KERNEL(if_ordered(first), 2, the.cells); /* kernels */
    run_graph();
    finish_with(the.cells, 3);
}

SCENARIO(copy)
{
    CUgraphNode first = KERNEL(NULL, 5, the.cells); /* copy */

    COPY(if_ordered(first), the.spare, the.cells); /* copy */
    run_graph();
    finish_with(the.spare, 5);
}

/* Only the last row of the memset reaches the kernel's cells. */
SCENARIO(rows)
{
    CUdeviceptr wide;

    CHECK(cuMemAlloc_v2(&wide, 3 * CELL_BYTES));
    CUDA_MEMSET_NODE_PARAMS fill = {wide, 2 * CELL_BYTES, 7, 4, LAUNCH_THREADS, 2};
    CUgraphNode first = NODE(MemsetNode, NULL, &fill, the.context); /* rows */

    MEMSET(NULL, 1, wide + CELL_BYTES);
    KERNEL(if_ordered(first), 1, wide + 2 * CELL_BYTES); /* rows */
    run_graph();
    finish_with(wide + 2 * CELL_BYTES, 8);
}

static unsigned *pinned_cells(void)
{
    void *cells;

    CHECK(cuMemHostAlloc(&cells, CELL_BYTES, 0));
    return memset(cells, 0, CELL_BYTES);
}

static volatile unsigned seen;

static void look(void *cells)
{
    seen = *(volatile unsigned *)cells; /* host */
}

SCENARIO(host)
{
    unsigned *pinned = pinned_cells();
    CUgraphNode copied = COPY(MEMSET(NULL, 4, the.cells), pinned, the.cells); /* host */

    HOST(if_ordered(copied), look, pinned);
    run_graph();
    finish_with(the.cells, 4);
    EXPECT(!the.ordered || seen == 4);
}

SCENARIO(early_read)
{
    unsigned *pinned = pinned_cells();

    KERNEL(NULL, 1, the.spare);
    COPY(MEMSET(NULL, 4, the.cells), pinned, the.cells); /* early_read */
    run_graph();
    if (the.ordered)
        CHECK(cuStreamSynchronize(the.stream));
    seen = *(volatile unsigned *)pinned; /* early_read */
    finish_with(the.spare, 1);
    EXPECT(!the.ordered || seen == 4);
}

/* The edge comes after the nodes, against the order of their making. */
SCENARIO(empty)
{
    CUgraphNode between = NODE(EmptyNode, NULL);

    KERNEL(between, 1, the.cells);                  /* empty */
    CUgraphNode first = MEMSET(NULL, 6, the.cells); /* empty */

    CHECK(cuGraphAddDependencies_v2(the.graph, &first, &between, NULL, the.ordered));
    run_graph();
    finish_with(the.cells, 7);
}

SCENARIO(child)
{
    KERNEL(NULL, 1, the.spare);
    KERNEL(NULL, 1, the.cells); /* child */
    CUgraph inner = take_graph();

    NODE(ChildGraphNode, NULL, inner);
    CHECK(cuGraphDestroy(inner));
    CUgraph outer = take_graph();
    CUgraphNodeParams any = {CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = outer};
    CUgraphNode node;

    CHECK(cuGraphAddNode_v2(&node, the.graph, NULL, NULL, 0, &any));
    CHECK(cuGraphDestroy(outer));
    KERNEL(if_ordered(node), 2, the.cells); /* child */
    run_graph();
    finish_with(the.cells, 3);
}

SCENARIO(cloned)
{
    CUgraphNode first = MEMSET(NULL, 1, the.cells); /* cloned */
    CUgraph original = the.graph;

    KERNEL(if_ordered(first), 2, the.cells); /* cloned */
    CHECK(cuGraphClone(&the.graph, original));
    CHECK(cuGraphDestroy(original));
    run_graph();
    finish_with(the.cells, 3);
}

SCENARIO(record)
{
    CUevent event = event_new();
    CUgraphNode first = KERNEL(NULL, 1, the.cells); /* record */

    NODE(EventRecordNode, if_ordered(first), event);
    run_graph();
    CHECK(cuStreamWaitEvent(the.other, event, 0));
    LAUNCH(the.other, 2, the.cells); /* record */
    finish_with(the.cells, 3);
}

SCENARIO(await)
{
    CUevent event = event_new();
    CUgraphNode awaited = NODE(EventWaitNode, NULL, event);

    KERNEL(if_ordered(awaited), 1, the.cells);                        /* await */
    CHECK(cuMemsetD32Async(the.cells, 4, LAUNCH_THREADS, the.other)); /* await */
    CHECK(cuEventRecord(event, the.other));
    run_graph();
    finish_with(the.cells, 5);
}

static void follow(CUstream stream, CUstream earlier)
{
    CUevent event = event_new();

    CHECK(cuEventRecord(event, earlier));
    CHECK(cuStreamWaitEvent(stream, event, 0));
}

SCENARIO(captured)
{
    CHECK(cuStreamBeginCapture_v2(the.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemsetD32Async(the.cells, 4, LAUNCH_THREADS, the.stream));
    follow(the.other, the.stream);
    LAUNCH(the.stream, 1, the.cells); /* captured */
    CHECK(cuMemsetD32Async(the.cells, 0, 0, the.stream));
    if (the.ordered)
        follow(the.other, the.stream);
    CHECK(cuMemcpyDtoDAsync_v2(the.spare, the.cells, CELL_BYTES, the.other)); /* captured */
    follow(the.stream, the.other);
    CHECK(cuStreamEndCapture(the.stream, &the.graph));
    run_graph();
    finish_with(the.spare, 5);
}

/* A branch follows what came before in the stream, and what comes after follows it. */
SCENARIO(stream)
{
    KERNEL(NULL, 1, the.spare);
    KERNEL(NULL, 1, the.cells); /* stream */
    CHECK(cuMemsetD32Async(the.cells, 4, LAUNCH_THREADS, the.stream));
    follow(the.other, the.stream);
    run_graph();
    LAUNCH(the.ordered ? the.stream : the.other, 2, the.cells); /* stream */
    finish_with(the.cells, 7);
}

/* Launches of one executable graph are in order, and those of two are not. */
SCENARIO(relaunch)
{
    KERNEL(NULL, 3, the.cells); /* relaunch */
    CUgraphExec first = instantiate(the.graph, 0);
    CUgraphExec second = the.ordered ? first : instantiate(the.graph, 0);

    CHECK(cuGraphLaunch(first, the.stream));
    CHECK(cuGraphLaunch(second, the.other));
    CHECK(cuStreamSynchronize(the.other));
    finish_with(the.cells, 6);
}

/* An upload follows the graph's earlier launches. */
SCENARIO(upload)
{
    KERNEL(NULL, 3, the.cells); /* upload */
    CUgraphExec executable = instantiate(the.graph, 0);

    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuGraphUpload(the.ordered ? executable : instantiate(the.graph, 0), the.other));
    CHECK(cuMemsetD32Async(the.cells, 1, LAUNCH_THREADS, the.other)); /* upload */
    CHECK(cuStreamSynchronize(the.other));
    finish_with(the.cells, 1);
}

static CUgraphNode allocate(CUdeviceptr *start)
{
    CUDA_MEM_ALLOC_NODE_PARAMS wanted = {.bytesize = CELL_BYTES};
    CUgraphNode node = NODE(MemAllocNode, NULL, &wanted); /* allocation */

    *start = wanted.dptr;
    return node;
}

SCENARIO(allocation)
{
    CUdeviceptr made;
    CUgraphNode allocated = allocate(&made);

    MEMSET(if_ordered(allocated), 9, made); /* allocation */
    run_graph();
    CHECK(cuMemcpyDtoDAsync_v2(the.cells, made, CELL_BYTES, the.stream));
    CHECK(cuMemFreeAsync(made, the.stream));
    finish_with(the.cells, 9);
}

SCENARIO(freeing)
{
    CUdeviceptr made;
    CUgraphNode allocated = allocate(&made), filled = MEMSET(allocated, 9, made);
    CUgraphNode copied = COPY(filled, the.cells, made); /* freeing */

    NODE(MemFreeNode, the.ordered ? copied : filled, made); /* freeing */
    CUgraphExec executable = instantiate(the.graph, 0);

    for (int i = 0; i < 3; i++)
        CHECK(cuGraphLaunch(executable, the.stream));
    finish_with(the.cells, 9);
}

/* The driver launches this graph, so its kernel is known only as a part of the launch. */
SCENARIO(whole)
{
    CUdeviceptr made;

    CHECK(cuStreamBeginCapture_v2(the.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuMemAllocAsync(&made, CELL_BYTES, the.stream));
    CHECK(cuMemsetD32Async(made, 0, LAUNCH_THREADS, the.stream));
    LAUNCH(the.stream, 1, made);
    LAUNCH(the.stream, 1, the.cells);
    CHECK(cuMemFreeAsync(made, the.stream));
    CHECK(cuStreamEndCapture(the.stream, &the.graph));
    CHECK(cuGraphLaunch(instantiate(the.graph, 0), the.stream)); /* whole */
    LAUNCH(the.ordered ? the.stream : the.other, 2, the.cells);  /* whole */
    finish_with(the.cells, 3);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        ROW(kernels), ROW(copy),     ROW(rows),       ROW(host),    ROW(early_read), ROW(empty),
        ROW(child),   ROW(cloned),   ROW(record),     ROW(await),   ROW(captured),   ROW(stream),
        ROW(whole),   ROW(relaunch), ROW(allocation), ROW(freeing), ROW(upload),
    };

    (void)argc;
    return run_scenario(scenarios, ARRAY_COUNT(scenarios), argv);
}
