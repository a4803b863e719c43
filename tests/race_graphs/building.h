/* What the programs that build graphs share. The macros keep a node's place at the caller's line.
 */
#pragma once

#include "agent/gpu.h"

enum { CELL_BYTES = LAUNCH_THREADS * sizeof(unsigned) };

static struct {
    CUcontext context;
    CUmodule module;
    CUfunction add;
    CUstream stream, other;
    CUdeviceptr cells, spare;
    CUgraph graph;
    bool ordered;
} the;

static inline CUgraph graph_new(void)
{
    CUgraph graph;

    CHECK(cuGraphCreate(&graph, 0));
    return graph;
}

static inline CUevent event_new(void)
{
    CUevent event;

    CHECK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    return event;
}

static inline void set_up(char **arguments)
{
    the.ordered = !arguments[0] || strcmp(arguments[0], "racy") != 0;
    the.context = gpu_open(0);
    the.module = module_from("kernels.cubin");
    the.add = function_of(the.module, "add");
    CHECK(cuStreamCreate(&the.stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&the.other, CU_STREAM_NON_BLOCKING));
    the.cells = cells_new();
    the.spare = cells_new();
    the.graph = graph_new();
    CHECK(cuCtxSynchronize());
}

#define ARGUMENTS(value, cells) ((void *[]){&(unsigned char){value}, &(CUdeviceptr){cells}})
#define ADDING(value, cells) \
    (&(CUDA_KERNEL_NODE_PARAMS){the.add, SHAPE, .kernelParams = ARGUMENTS(value, cells)})
#define FILLING(value, cells) (&(CUDA_MEMSET_NODE_PARAMS){cells, 0, value, 4, LAUNCH_THREADS, 1})
#define COPYING(to, from)                                     \
    (&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED, \
                      .srcDevice = (uintptr_t)(from),         \
                      .dstMemoryType = CU_MEMORYTYPE_UNIFIED, \
                      .dstDevice = (uintptr_t)(to),           \
                      .WidthInBytes = CELL_BYTES,             \
                      .Height = 1,                            \
                      .Depth = 1})

/* Adds a node to the graph, after another or NULL. */
#define NODE(kind, after, ...) NODE_NAMED(JOINED(nodes_, __COUNTER__), kind, after, ##__VA_ARGS__)
#define JOINED(first, second) PASTED(first, second)
#define PASTED(first, second) first##second
#define NODE_NAMED(pair, kind, after, ...)                                                      \
    ({                                                                                          \
        CUgraphNode pair[2] = {after};                                                          \
        CHECK(cuGraphAdd##kind(&(pair)[1], the.graph, pair, (pair)[0] != NULL, ##__VA_ARGS__)); \
        (pair)[1];                                                                              \
    })
#define KERNEL(after, value, cells) NODE(KernelNode_v2, after, ADDING(value, cells))
#define MEMSET(after, value, cells) NODE(MemsetNode, after, FILLING(value, cells), the.context)
#define COPY(after, to, from) NODE(MemcpyNode, after, COPYING(to, from), the.context)
#define HOST(after, function, data) NODE(HostNode, after, &(CUDA_HOST_NODE_PARAMS){function, data})
#define LAUNCH(stream, value, cells) \
    CHECK(cuLaunchKernel(the.add, SHAPE, stream, ARGUMENTS(value, cells), NULL))

static inline CUgraphNode if_ordered(CUgraphNode node)
{
    return the.ordered ? node : NULL;
}

/* Hands out the graph so far, and begins another. */
static inline CUgraph take_graph(void)
{
    CUgraph graph = the.graph;

    the.graph = graph_new();
    return graph;
}

static inline CUgraphExec instantiate(CUgraph graph, unsigned flags)
{
    CUgraphExec executable;

    CHECK(cuGraphInstantiateWithFlags(&executable, graph, flags));
    return executable;
}

/* The graph goes before its executable is launched, and that before the launch has ended. */
static inline void run_graph(void)
{
    CUgraph graph = take_graph();
    CUgraphExec executable = instantiate(graph, 0);

    CHECK(cuGraphDestroy(graph));
    CHECK(cuGraphLaunch(executable, the.stream));
    CHECK(cuGraphExecDestroy(executable));
}

/* A racy run has no defined result. */
static inline void finish_with(CUdeviceptr cells, unsigned value)
{
    CHECK(cuStreamSynchronize(the.stream));
    CHECK(cuStreamSynchronize(the.other));
    if (the.ordered)
        cells_expect(cells, value);
}

static inline int run_scenario(const struct scenario *scenarios, size_t count, char **argv)
{
    EXPECT(argv[1]);
    set_up(argv + 2);
    return scenario_main(scenarios, count, argv);
}

#define SCENARIO(name) static void name(char **arguments __attribute__((unused)))
#define ROW(name)   \
    {               \
#name, name \
    }
