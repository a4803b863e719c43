// A stream frees its allocation with cudaFreeAsync while a kernel on another stream reads it.
// Fix: the owning stream waits for the reader's event before the free.
#include "case.h"
#include <stdint.h>

constexpr int N = 256;

__global__ void produce(int *data)
{
    data[threadIdx.x] = 3;
}

__global__ void consume(int *out, const int *data)
{
    out[threadIdx.x] = data[threadIdx.x] + 4; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t owner = nonblocking_stream(), reader = nonblocking_stream();
    cudaEvent_t produced = new_event(), consumed = new_event();
    uint64_t keep_all = UINT64_MAX;
    cudaMemPool_t pool;
    int *data, *out;

    // The pool keeps freed pages mapped, so that a late read cannot fault.
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
    CHECK(cudaMalloc(&out, N * sizeof(int)));

    CHECK(cudaMallocAsync(&data, N * sizeof(int), owner));
    produce<<<1, N, 0, owner>>>(data);
    CHECK(cudaEventRecord(produced, owner));

    CHECK(cudaStreamWaitEvent(reader, produced));
    consume<<<1, N, 0, reader>>>(out, data);
    CHECK(cudaEventRecord(consumed, reader));

    if (fixed)
        CHECK(cudaStreamWaitEvent(owner, consumed));
    CHECK(cudaFreeAsync(data, owner)); // RACE
    return finish(fixed, device_sum(out, N), 7 * N);
}
