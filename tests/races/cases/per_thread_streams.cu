// Built with --default-stream per-thread, two threads' default streams are two streams. Joining
// the producer's thread does not wait for its kernel.
// Fix: the consumer's stream waits for an event that the producer recorded.
#include "case.h"
#include <thread>

constexpr int N = 256;

__global__ void produce(int *data)
{
    data[threadIdx.x] = 3; // RACE
}

__global__ void consume(int *out, const int *data)
{
    out[threadIdx.x] = data[threadIdx.x] + 4; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaEvent_t produced = new_event();
    int *data, *out;

    CHECK(cudaMalloc(&data, N * sizeof(int)));
    CHECK(cudaMalloc(&out, N * sizeof(int)));

    std::thread([=] {
        produce<<<1, N>>>(data);
        CHECK(cudaEventRecord(produced));
    }).join();
    if (fixed)
        CHECK(cudaStreamWaitEvent(0, produced));
    consume<<<1, N>>>(out, data);
    return finish(fixed, device_sum(out, N), 7 * N);
}
