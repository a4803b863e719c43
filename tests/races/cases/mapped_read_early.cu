// The host reads a kernel's results in mapped pinned memory straight after the launch.
// Fix: synchronise the stream first. The tags that the host writes in the meantime are
// interleaved with the results on one page, but share no byte with them.
#include "case.h"

constexpr int N = 128;

struct item {
    int result;
    int tag;
};

__global__ void compute(item *items)
{
    items[threadIdx.x].result = 7; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    item *items, *mapped;
    long sum = 0;

    CHECK(cudaHostAlloc(&items, N * sizeof(item), cudaHostAllocMapped));
    CHECK(cudaHostGetDevicePointer(&mapped, items, 0));
    memset(items, 0, N * sizeof(item));

    compute<<<1, N, 0, stream>>>(mapped);
    for (int i = 0; i < N; i++)
        items[i].tag = 1;
    if (fixed)
        CHECK(cudaStreamSynchronize(stream));
    for (int i = 0; i < N; i++) {
        sum += items[i].result; // RACE
        sum += items[i].tag;
    }
    return finish(fixed, sum, 8 * N);
}
