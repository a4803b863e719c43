// Two kernels, or with the argument `host` a kernel and the host, hand a turn back and forth, so
// they finish only if they run at once. Each side gives up after a while. The turn is volatile,
// which counts as atomic, so there is no race.
#include "case.h"
#include <chrono>

constexpr unsigned ROUNDS = 8, PATIENCE_S = 30;

__host__ __device__ static unsigned long long now_ns()
{
#ifdef __CUDA_ARCH__
    unsigned long long now;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#else
    return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::nanoseconds(1);
#endif
}

// Gives the number of turns taken.
__host__ __device__ static int play(volatile unsigned *turn, unsigned side)
{
    unsigned long long end = now_ns() + PATIENCE_S * 1000000000ull;

    for (unsigned round = 0; round < ROUNDS; round++) {
        while (*turn != 2 * round + side)
            if (now_ns() > end)
                return round;
        *turn = 2 * round + side + 1;
    }
    return ROUNDS;
}

// Both sides are one kernel: loading a second while the first runs may wait for it.
__global__ void player(unsigned *turn, unsigned side, int *turns)
{
    turns[side] = play(turn, side);
}

int main(int argc, char **argv)
{
    bool with_host = argc > 1 && !strcmp(argv[1], "host");
    cudaStream_t first = nonblocking_stream(), second = nonblocking_stream();
    unsigned *turn;
    int *turns;
    long by_host = 0;

    CHECK(with_host ? cudaHostAlloc(&turn, sizeof *turn, cudaHostAllocMapped)
                    : cudaMalloc(&turn, sizeof *turn));
    CHECK(cudaMalloc(&turns, 2 * sizeof *turns));
    CHECK(cudaMemset(turn, 0, sizeof *turn));
    CHECK(cudaMemset(turns, 0, 2 * sizeof *turns));
    CHECK(cudaDeviceSynchronize());

    player<<<1, 1, 0, first>>>(turn, 0, turns);
    if (with_host)
        by_host = play(turn, 1);
    else
        player<<<1, 1, 0, second>>>(turn, 1, turns);
    return finish(true, by_host + device_sum(turns, 2), 2 * ROUNDS);
}
