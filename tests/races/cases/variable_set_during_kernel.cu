// One stream sets an element of a __device__ array while a kernel on another reads it.
// Fix: set the next element, which the kernel does not read.
#include "case.h"

constexpr int N = 128;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice;

__device__ int factors[2] = {3, 3};

__global__ void scale(int *out)
{
    out[threadIdx.x] = 2 * factors[0]; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t work = nonblocking_stream(), setup = nonblocking_stream();
    size_t offset = fixed ? sizeof(int) : 0;
    int *out, *next;

    CHECK(cudaMalloc(&out, N * sizeof(int)));
    CHECK(cudaHostAlloc(&next, sizeof(int), cudaHostAllocDefault));
    *next = 4;

    scale<<<1, N, 0, work>>>(out);
    CHECK(cudaMemcpyToSymbolAsync(factors, next, sizeof(int), offset, UP, setup)); // RACE
    return finish(fixed, device_sum(out, N), 6 * N);
}
