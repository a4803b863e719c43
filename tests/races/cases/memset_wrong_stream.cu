// Counters are cleared on the legacy default stream and then used on a non-blocking stream.
// Fix: make the kernel's stream a blocking one, which waits for the legacy stream implicitly.
#include "case.h"

constexpr int N = 256;

__global__ void accumulate(int *counters)
{
    counters[threadIdx.x] += 7; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned flags = fixed ? cudaStreamDefault : cudaStreamNonBlocking;
    cudaStream_t stream;
    int *counters;

    CHECK(cudaStreamCreateWithFlags(&stream, flags));
    CHECK(cudaMalloc(&counters, N * sizeof(int)));
    CHECK(cudaMemset(counters, 1, N * sizeof(int)));
    CHECK(cudaDeviceSynchronize());

    CHECK(cudaMemsetAsync(counters, 0, N * sizeof(int), cudaStreamLegacy)); // RACE
    accumulate<<<1, N, 0, stream>>>(counters);
    return finish(fixed, device_sum(counters, N), 7 * N);
}
