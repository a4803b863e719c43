// The host reads a pinned buffer after waiting for the kernel, but not for the download behind it.
// Fix: wait for the event that follows the download. A later download into the rest of the page
// is still in flight during the read.
#include "case.h"

constexpr int N = 256;
constexpr size_t BYTES = N * sizeof(int);

__global__ void compute(int *out)
{
    out[threadIdx.x] = 7;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    cudaEvent_t computed = new_event(), downloaded = new_event();
    int *dev, *host;
    long sum = 0;

    CHECK(cudaMalloc(&dev, BYTES));
    CHECK(cudaHostAlloc(&host, 2 * BYTES, cudaHostAllocDefault));
    memset(host, 0, 2 * BYTES);

    compute<<<1, N, 0, stream>>>(dev);
    CHECK(cudaEventRecord(computed, stream));
    CHECK(cudaMemcpyAsync(host, dev, BYTES, cudaMemcpyDeviceToHost, stream)); // RACE
    CHECK(cudaEventRecord(downloaded, stream));
    CHECK(cudaMemcpyAsync(host + N, dev, BYTES, cudaMemcpyDeviceToHost, stream));

    CHECK(cudaEventSynchronize(fixed ? downloaded : computed));
    for (int i = 0; i < N; i++)
        sum += host[i]; // RACE
    return finish(fixed, sum, 7 * N);
}
