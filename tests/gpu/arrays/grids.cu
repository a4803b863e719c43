/* Launches of several shapes. */
#include "runtime.cuh"

KERNEL scrambling(unsigned *words, unsigned count)
{
    unsigned index = global_index();

    if (index < count)
        words[index] = scramble(words[index]);
}

KERNEL idling()
{
}

static void scramble_in(dim3 grid, dim3 block)
{
    Words words(thread_count(grid, block));

    LAUNCH(scrambling, grid, block, words.device, words.host.size());
}

SCENARIO(line)
{
    scramble_in(37, 100);
}

SCENARIO(box)
{
    scramble_in(dim3(3, 4, 2), dim3(7, 5, 3));
}

/* Goes on when its input ends. */
SCENARIO(paused)
{
    Words words(1);

    LAUNCH(scrambling, 5, 64, words.device, 1);
    CHECK(cudaDeviceSynchronize());
    puts("paused");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    LAUNCH(scrambling, 7, 100, words.device, 1);
}

/* Each hardware slot serves dozens of warps in turn. */
SCENARIO(many)
{
    scramble_in(1 << 16, 256);
}

/* The second row of threads starts at number 2^32, which is 0 in 32 bits. */
SCENARIO(huge)
{
    idling<<<dim3(1 << 22, 2), 1024>>>();
    CHECK(cudaDeviceSynchronize());
    print_launched("idling", UINT64_C(1) << 33);
}
