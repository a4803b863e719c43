// A graph forks into two branches, and the node that merges them depends on only one.
// Fix: add the other edge. The branches stay unordered: they read the same part of one buffer
// and write different parts of it.
#include "case.h"

constexpr int N = 256, INPUT = 0, LEFT = N, RIGHT = 2 * N;

__global__ void seed(int *buf)
{
    buf[INPUT + threadIdx.x] = 3;
}

__global__ void left(int *buf)
{
    buf[LEFT + threadIdx.x] = buf[INPUT + threadIdx.x] + 1;
}

__global__ void right(int *buf)
{
    buf[RIGHT + threadIdx.x] = buf[INPUT + threadIdx.x] + 2; // RACE
}

__global__ void merge(int *buf)
{
    buf[LEFT + threadIdx.x] += buf[RIGHT + threadIdx.x]; // RACE
}

static cudaGraphNode_t add(cudaGraph_t graph, void (*kernel)(int *), int *buf,
                           const cudaGraphNode_t *after, size_t count)
{
    void *args[] = {&buf};
    cudaKernelNodeParams params = {(void *)kernel, dim3(1), dim3(N), 0, args, NULL};
    cudaGraphNode_t node;

    CHECK(cudaGraphAddKernelNode(&node, graph, after, count, &params));
    return node;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaGraphNode_t root, branches[2];
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    int *buf;

    CHECK(cudaMalloc(&buf, 3 * N * sizeof(int)));
    CHECK(cudaGraphCreate(&graph, 0));
    root = add(graph, seed, buf, NULL, 0);
    branches[0] = add(graph, left, buf, &root, 1);
    branches[1] = add(graph, right, buf, &root, 1);
    add(graph, merge, buf, branches, fixed ? 2 : 1);

    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    CHECK(cudaGraphLaunch(exec, nonblocking_stream()));
    return finish(fixed, device_sum(buf + LEFT, N), 9 * N);
}
