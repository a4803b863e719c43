// A chain of two events should order the consumer behind the producer, but the first event is
// never recorded, so waiting on it does nothing.
// Fix: record it. The edge then passes through a relay stream that runs no work of its own.
#include "case.h"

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
    cudaStream_t producer = nonblocking_stream(), consumer = nonblocking_stream();
    cudaStream_t relay = nonblocking_stream();
    cudaEvent_t produced = new_event(), relayed = new_event();
    int *data, *out;

    CHECK(cudaMalloc(&data, N * sizeof(int)));
    CHECK(cudaMalloc(&out, N * sizeof(int)));

    produce<<<1, N, 0, producer>>>(data);
    if (fixed)
        CHECK(cudaEventRecord(produced, producer));
    CHECK(cudaStreamWaitEvent(relay, produced));
    CHECK(cudaEventRecord(relayed, relay));
    CHECK(cudaStreamWaitEvent(consumer, relayed));
    consume<<<1, N, 0, consumer>>>(out, data);
    return finish(fixed, device_sum(out, N), 7 * N);
}
