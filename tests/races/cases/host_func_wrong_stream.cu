// A host function reads a kernel's results in mapped memory, but is queued on another stream.
// Fix: queue it on the kernel's stream. It then runs after one round's kernel and holds back the
// next, although the main thread synchronises nothing until the end.
#include "case.h"

constexpr int N = 128, ROUNDS = 3;

static long sum;

__global__ void fill(int *out, int value)
{
    out[threadIdx.x] = value; // RACE
}

static void collect(void *results)
{
    for (int i = 0; i < N; i++)
        sum += ((int *)results)[i]; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t work = nonblocking_stream(), other = nonblocking_stream();
    int *out, *mapped;

    CHECK(cudaHostAlloc(&out, N * sizeof(int), cudaHostAllocMapped));
    CHECK(cudaHostGetDevicePointer(&mapped, out, 0));
    memset(out, 0, N * sizeof(int));

    for (int round = 1; round <= ROUNDS; round++) {
        fill<<<1, N, 0, work>>>(mapped, round);
        CHECK(cudaLaunchHostFunc(fixed ? work : other, collect, out));
    }
    CHECK(cudaStreamSynchronize(work));
    CHECK(cudaStreamSynchronize(other));
    return finish(fixed, sum, (1 + 2 + 3) * N);
}
