// The host reads a __managed__ total that a kernel is still building with device-scope atomics.
// Fix: synchronise first. Both sides also add to a second global with no ordering, which is no
// race, because both use system-scope atomics.
#include "case.h"

constexpr int N = 64;

__managed__ int total;
__managed__ int visits;

__global__ void count()
{
    atomicAdd(&total, 2); // RACE
    atomicAdd_system(&visits, 1);
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    long sum;

    total = 0;
    visits = 0;

    count<<<1, N>>>();
    __atomic_fetch_add(&visits, 1, __ATOMIC_RELAXED);
    if (fixed)
        CHECK(cudaDeviceSynchronize());
    sum = total; // RACE

    CHECK(cudaDeviceSynchronize());
    return finish(fixed, sum + visits, 3 * N + 1);
}
