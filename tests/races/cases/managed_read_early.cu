// The host reads a kernel's output in a managed allocation straight after the launch.
// Fix: synchronise the device first. The input shares the output's page, and the host reads it
// while the kernel does, which is no race.
#include "case.h"

constexpr int N = 128;

__global__ void twice(int *out, const int *in)
{
    int value = in[threadIdx.x];

    out[threadIdx.x] = 2 * value; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    int *in, *out;
    long sum = 0;

    CHECK(cudaMallocManaged(&in, 2 * N * sizeof(int)));
    out = in + N;
    for (int i = 0; i < N; i++) {
        in[i] = 3;
        out[i] = 0;
    }

    twice<<<1, N>>>(out, in);
    for (int i = 0; i < N; i++)
        sum += in[i];
    if (fixed)
        CHECK(cudaDeviceSynchronize());
    for (int i = 0; i < N; i++)
        sum += out[i]; // RACE
    return finish(fixed, sum, 9 * N);
}
