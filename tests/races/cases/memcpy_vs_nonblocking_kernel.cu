// cudaMemcpy runs in the default stream, so it does not wait for a kernel on a non-blocking one.
// Fix: a watcher thread synchronises that stream before it raises a flag. The copying thread
// learns of this only through the mutex.
#include "case.h"
#include <mutex>
#include <thread>

constexpr int N = 256;

__global__ void compute(int *out)
{
    out[threadIdx.x] = 7; // RACE
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv), ready = false;
    cudaStream_t stream = nonblocking_stream();
    std::mutex mutex;
    int *dev, host[N];
    long sum = 0;

    CHECK(cudaMalloc(&dev, sizeof(host)));
    compute<<<1, N, 0, stream>>>(dev);

    std::thread watcher([&] {
        if (fixed)
            CHECK(cudaStreamSynchronize(stream));
        std::lock_guard<std::mutex> lock(mutex);
        ready = true;
    });
    for (bool seen = false; !seen; std::this_thread::yield()) {
        std::lock_guard<std::mutex> lock(mutex);
        seen = ready;
    }
    CHECK(cudaMemcpy(host, dev, sizeof(host), cudaMemcpyDeviceToHost)); // RACE
    watcher.join();

    for (int value : host)
        sum += value;
    return finish(fixed, sum, 7 * N);
}
