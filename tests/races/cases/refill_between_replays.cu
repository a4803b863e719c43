// A captured graph uploads a pinned buffer, which the host refills straight after each launch.
// Fix: synchronise the stream before refilling.
#include "case.h"

constexpr int N = 128, REPLAYS = 3;
constexpr size_t BYTES = N * sizeof(int);

__global__ void accumulate(int *totals, const int *input)
{
    totals[threadIdx.x] += input[threadIdx.x];
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    int *host, *input, *totals;

    CHECK(cudaHostAlloc(&host, BYTES, cudaHostAllocDefault));
    CHECK(cudaMalloc(&input, BYTES));
    CHECK(cudaMalloc(&totals, BYTES));
    CHECK(cudaMemsetAsync(totals, 0, BYTES, stream));

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK(cudaMemcpyAsync(input, host, BYTES, cudaMemcpyHostToDevice, stream)); // RACE
    accumulate<<<1, N, 0, stream>>>(totals, input);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&exec, graph, 0));

    for (int replay = 1; replay <= REPLAYS; replay++) {
        if (fixed)
            CHECK(cudaStreamSynchronize(stream));
        for (int i = 0; i < N; i++)
            host[i] = replay; // RACE
        CHECK(cudaGraphLaunch(exec, stream));
    }
    return finish(fixed, device_sum(totals, N), (1 + 2 + 3) * N);
}
