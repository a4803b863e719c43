// Kernels on two streams split a byte array, and an off-by-one bound makes both write one byte.
// Fix: make the parts exactly disjoint. They still meet inside one 32-bit word, and both kernels
// get the same pointers and read the same input.
#include "case.h"

constexpr int BLOCKS = 8, THREADS = 256, N = BLOCKS * THREADS, SPLIT = 1001;

__global__ void fill_below(char *out, const char *base, int end)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i < end)
        out[i] = *base + 1; // RACE
}

__global__ void fill_from(char *out, const char *base, int begin)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i >= begin)
        out[i] = *base + 2; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t low = nonblocking_stream(), high = nonblocking_stream();
    char *out, *base;

    CHECK(cudaMalloc(&out, N));
    CHECK(cudaMalloc(&base, 1));
    CHECK(cudaMemset(base, 10, 1));
    CHECK(cudaDeviceSynchronize());

    fill_below<<<BLOCKS, THREADS, 0, low>>>(out, base, fixed ? SPLIT : SPLIT + 1);
    fill_from<<<BLOCKS, THREADS, 0, high>>>(out, base, SPLIT);
    return finish(fixed, device_sum(out, N), 11 * SPLIT + 12 * (N - SPLIT));
}
