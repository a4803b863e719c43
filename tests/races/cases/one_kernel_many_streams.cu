// Four streams run one kernel at once, each on every fourth byte, but two are given the same lane.
// Fix: a lane for each. The launches still share every 32-bit word.
#include "case.h"

constexpr int STREAMS = 4, BLOCKS = 4, THREADS = 128, N = STREAMS * BLOCKS * THREADS;

__global__ void fill_lane(char *out, int lane)
{
    out[(blockIdx.x * blockDim.x + threadIdx.x) * STREAMS + lane] = 5; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    char *out;

    CHECK(cudaMalloc(&out, N));
    for (int i = 0; i < STREAMS; i++)
        fill_lane<<<BLOCKS, THREADS, 0, nonblocking_stream()>>>(out, fixed ? i : i % 3);
    return finish(fixed, device_sum(out, N), 5 * N);
}
