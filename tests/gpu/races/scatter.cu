// Two streams run one kernel at once over 16 MiB, with a byte every KiB, and the second's last byte
// is the first's. A small table cannot hold that.
// Fix: keep the second launch one byte further on to the end.
#include "case.h"

constexpr size_t BLOCKS = 64, THREADS = 256, STRIDE = 1024, N = BLOCKS * THREADS;

__global__ void scatter(char *out, size_t shifted)
{
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;

    out[i * STRIDE + (i < shifted)] = 1; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t first = nonblocking_stream(), second = nonblocking_stream();
    char *out;

    CHECK(cudaMalloc(&out, N * STRIDE));
    CHECK(cudaMemset(out, 0, N * STRIDE));
    CHECK(cudaDeviceSynchronize());

    scatter<<<BLOCKS, THREADS, 0, first>>>(out, 0);
    scatter<<<BLOCKS, THREADS, 0, second>>>(out, fixed ? N : N - 1);
    return finish(fixed, device_sum(out, N * STRIDE), 2 * N);
}
