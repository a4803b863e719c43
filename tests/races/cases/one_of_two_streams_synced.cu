// Two streams each fill half of a mapped buffer; the host waits for one and reads both halves.
// Fix: wait for the second stream before reading its half. Reading the first half while the
// second stream still writes to the same page is no race.
#include "case.h"

constexpr int HALF = 128;

__global__ void fill(int *out, int value)
{
    out[threadIdx.x] = value; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t first = nonblocking_stream(), second = nonblocking_stream();
    int *out, *mapped;
    long sum = 0;

    CHECK(cudaHostAlloc(&out, 2 * HALF * sizeof(int), cudaHostAllocMapped));
    CHECK(cudaHostGetDevicePointer(&mapped, out, 0));
    memset(out, 0, 2 * HALF * sizeof(int));

    fill<<<1, HALF, 0, second>>>(mapped + HALF, 4);
    fill<<<1, HALF, 0, first>>>(mapped, 3);

    CHECK(cudaStreamSynchronize(first));
    for (int i = 0; i < HALF; i++)
        sum += out[i];
    if (fixed)
        CHECK(cudaStreamSynchronize(second));
    for (int i = HALF; i < 2 * HALF; i++)
        sum += out[i]; // RACE
    return finish(fixed, sum, 7 * HALF);
}
