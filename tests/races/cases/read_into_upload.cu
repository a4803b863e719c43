// read() refills a pinned slot that is still being uploaded. It must succeed either way.
// Fix: read into the other slot, on the same page.
#include "case.h"
#include <unistd.h>

constexpr int N = 512;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    char contents[2 * N], *staging, *dev;
    int ends[2];

    memset(contents, 1, N);
    memset(contents + N, 2, N);
    CHECK(pipe(ends));
    CHECK(write(ends[1], contents, 2 * N) != 2 * N);
    CHECK(cudaHostAlloc(&staging, 2 * N, cudaHostAllocDefault));
    CHECK(cudaMalloc(&dev, 2 * N));

    for (int part = 0; part < 2; part++) {
        char *slot = fixed ? staging + part * N : staging;

        CHECK(read(ends[0], slot, N) != N);                                              // RACE
        CHECK(cudaMemcpyAsync(dev + part * N, slot, N, cudaMemcpyHostToDevice, stream)); // RACE
    }
    return finish(fixed, device_sum(dev, 2 * N), 3 * N);
}
