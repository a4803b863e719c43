// The host sleeps, then reads a kernel's results in registered memory. The values are almost
// always right, but a sleep orders nothing.
// Fix: a second thread synchronises the stream, and the reader joins that thread.
#include "case.h"
#include <thread>
#include <unistd.h>

constexpr int N = 256;

__global__ void compute(int *out)
{
    out[threadIdx.x] = 7; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    size_t page = sysconf(_SC_PAGESIZE);
    int *out = (int *)aligned_alloc(page, page), *mapped;
    long sum = 0;

    memset(out, 0, page);
    CHECK(cudaHostRegister(out, page, cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&mapped, out, 0));

    compute<<<1, N, 0, stream>>>(mapped);
    if (fixed)
        std::thread([=] { CHECK(cudaStreamSynchronize(stream)); }).join();
    else
        usleep(100000);
    for (int i = 0; i < N; i++)
        sum += out[i]; // RACE
    return finish(fixed, sum, 7 * N);
}
