/* Kernels that only give the probes for hash maps their threads. */
#include <cstdlib>

#include "runtime.cuh"

__device__ unsigned launch_sum;

KERNEL first(unsigned launch)
{
    if (!global_index())
        launch_sum += launch + 1;
}

/* Its warps part, so one half may hold a place in a map while the other half looks for one. */
KERNEL second(unsigned launch)
{
    if (threadIdx.x % 2)
        return;
    __nanosleep(threadIdx.x);
    if (!global_index())
        launch_sum ^= launch << 8;
}

static void finish()
{
    unsigned sum;

    CHECK(cudaMemcpyFromSymbol(&sum, launch_sum, sizeof sum));
    printf("sum %u\n", sum);
}

/* PAIRS BLOCKS: the two kernels in turn, back to back. */
SCENARIO(pairs)
{
    unsigned pairs = atoi(scenario_argument(0)), blocks = atoi(scenario_argument(1));

    for (unsigned launch = 0; launch < pairs; launch++) {
        LAUNCH(first, blocks, 256, launch);
        LAUNCH(second, blocks, 256, launch);
    }
    finish();
}

/* LAUNCHES: one warp each. */
SCENARIO(small)
{
    unsigned launches = atoi(scenario_argument(0));

    for (unsigned launch = 0; launch < launches; launch++)
        LAUNCH(first, 1, 32, launch);
    finish();
}
