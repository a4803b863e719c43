// Kernels on two streams add to one counter with block-scope atomics.
// Fix: device-scope atomics, with the kernels still unordered.
#include "case.h"

constexpr int N = 64;

__global__ void count(int *counter, bool wide)
{
    if (wide)
        atomicAdd(counter, threadIdx.x);
    else
        atomicAdd_block(counter, threadIdx.x); // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    int *counter;

    CHECK(cudaMalloc(&counter, sizeof(int)));
    CHECK(cudaMemset(counter, 0, sizeof(int)));
    CHECK(cudaDeviceSynchronize());

    for (int i = 0; i < 2; i++)
        count<<<1, N, 0, nonblocking_stream()>>>(counter, fixed);
    return finish(fixed, device_sum(counter, 1), N * (N - 1));
}
