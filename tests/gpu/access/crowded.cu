/* A program that leaves the GPU less room than the maps need. */
#include "runtime.cuh"

KERNEL stir(unsigned *words)
{
    words[global_index()] = scramble(words[global_index()]);
}

SCENARIO(crowded)
{
    const size_t left = 512 << 20;
    size_t free_bytes, all_bytes;
    void *ballast;
    Words words(256);

    CHECK(cudaMemGetInfo(&free_bytes, &all_bytes));
    CHECK(cudaMalloc(&ballast, free_bytes - left));
    LAUNCH(stir, 2, 128, words.device);
    CHECK(cudaFree(ballast));
}
