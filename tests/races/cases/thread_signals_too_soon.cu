// A worker starts a download and tells the main thread through a condition variable, without
// having waited for it.
// Fix: the worker synchronises its stream first. The main thread never does.
#include "case.h"
#include <condition_variable>
#include <mutex>
#include <thread>

constexpr int N = 256;
constexpr size_t BYTES = N * sizeof(int);

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv), ready = false;
    cudaStream_t stream = nonblocking_stream();
    std::condition_variable changed;
    std::mutex mutex;
    int *dev, *host;
    long sum = 0;

    CHECK(cudaMalloc(&dev, BYTES));
    CHECK(cudaHostAlloc(&host, BYTES, cudaHostAllocDefault));

    std::thread worker([&] {
        CHECK(cudaMemsetAsync(dev, 1, BYTES, stream));
        CHECK(cudaMemcpyAsync(host, dev, BYTES, cudaMemcpyDeviceToHost, stream)); // RACE
        if (fixed)
            CHECK(cudaStreamSynchronize(stream));
        std::lock_guard<std::mutex> lock(mutex);
        ready = true;
        changed.notify_one();
    });
    {
        std::unique_lock<std::mutex> lock(mutex);
        changed.wait(lock, [&] { return ready; });
    }
    for (int i = 0; i < N; i++)
        sum += host[i] & 0xff; // RACE
    worker.join();
    return finish(fixed, sum, N);
}
