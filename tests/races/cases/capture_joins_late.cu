// A capture forks to a side stream, and joins it only after the kernel that needs its results.
// Fix: join before that kernel. The graph is replayed, and replays follow each other.
#include "case.h"

constexpr int N = 128, REPLAYS = 3;

__global__ void produce(int *data)
{
    data[threadIdx.x] = 2; // RACE
}

__global__ void consume(int *totals, const int *data)
{
    totals[threadIdx.x] += data[threadIdx.x]; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t origin = nonblocking_stream(), side = nonblocking_stream();
    cudaEvent_t forked = new_event(), produced = new_event();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    int *data, *totals;

    CHECK(cudaMalloc(&data, N * sizeof(int)));
    CHECK(cudaMalloc(&totals, N * sizeof(int)));
    CHECK(cudaMemsetAsync(totals, 0, N * sizeof(int), origin));

    CHECK(cudaStreamBeginCapture(origin, cudaStreamCaptureModeGlobal));
    CHECK(cudaEventRecord(forked, origin));
    CHECK(cudaStreamWaitEvent(side, forked));
    produce<<<1, N, 0, side>>>(data);
    CHECK(cudaEventRecord(produced, side));
    if (fixed)
        CHECK(cudaStreamWaitEvent(origin, produced));
    consume<<<1, N, 0, origin>>>(totals, data);
    CHECK(cudaStreamWaitEvent(origin, produced));
    CHECK(cudaStreamEndCapture(origin, &graph));

    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    for (int i = 0; i < REPLAYS; i++)
        CHECK(cudaGraphLaunch(exec, origin));
    return finish(fixed, device_sum(totals, N), 2 * REPLAYS * N);
}
