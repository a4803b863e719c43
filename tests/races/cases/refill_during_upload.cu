// The host refills one slot of a pinned double buffer while that slot is still being uploaded.
// Fix: wait for the slot's own event first. The other slot, on the same page, stays in flight.
#include "case.h"

constexpr int N = 256, BATCHES = 4;
constexpr size_t BYTES = N * sizeof(int);

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    cudaEvent_t uploaded[2] = {new_event(), new_event()};
    int *staging, *dev;

    CHECK(cudaHostAlloc(&staging, 2 * BYTES, cudaHostAllocDefault));
    CHECK(cudaMalloc(&dev, BATCHES * BYTES));

    for (int batch = 0; batch < BATCHES; batch++) {
        int *slot = staging + batch % 2 * N, *to = dev + batch * N;

        if (fixed && batch >= 2)
            CHECK(cudaEventSynchronize(uploaded[batch % 2]));
        for (int i = 0; i < N; i++)
            slot[i] = batch + 1;                                                 // RACE
        CHECK(cudaMemcpyAsync(to, slot, BYTES, cudaMemcpyHostToDevice, stream)); // RACE
        CHECK(cudaEventRecord(uploaded[batch % 2], stream));
    }
    return finish(fixed, device_sum(dev, BATCHES * N), (1 + 2 + 3 + 4) * N);
}
