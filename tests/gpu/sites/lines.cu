/* Runs the kernels whose accesses are on known lines. */
#include "kernels.cu"
#include "runtime.cuh"

enum { BLOCKS = 3, BLOCK_THREADS = 50, THREADS = BLOCKS * BLOCK_THREADS };

static void add_in_every_way()
{
    Words terms(THREADS), sums(THREADS);
    float *in = (float *)terms.device, *out = (float *)sums.device;

    LAUNCH(direct, BLOCKS, BLOCK_THREADS, in, in, out, THREADS);
    LAUNCH(inlining, BLOCKS, BLOCK_THREADS, in, in, out, THREADS);
    LAUNCH(calling, BLOCKS, BLOCK_THREADS, in, in, out, THREADS);
}

/* The second context must use the ids of the first. */
SCENARIO(lines)
{
    add_in_every_way();
    CHECK(cudaDeviceReset());
    add_in_every_way();
}
