// The host polls an event that was recorded before the download, then saves the buffer with fwrite.
// Fix: poll the event that follows the download.
#include "case.h"

constexpr int N = 1 << 16;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t stream = nonblocking_stream();
    cudaEvent_t filled = new_event(), downloaded = new_event();
    FILE *file = tmpfile();
    cudaError_t state;
    char *dev, *host;
    long sum = 0;

    CHECK(!file);
    CHECK(cudaMalloc(&dev, N));
    CHECK(cudaHostAlloc(&host, N, cudaHostAllocDefault));

    CHECK(cudaMemsetAsync(dev, 3, N, stream));
    CHECK(cudaEventRecord(filled, stream));
    CHECK(cudaMemcpyAsync(host, dev, N, cudaMemcpyDeviceToHost, stream)); // RACE
    CHECK(cudaEventRecord(downloaded, stream));
    while ((state = cudaEventQuery(fixed ? downloaded : filled)) == cudaErrorNotReady)
        continue;
    CHECK(state);
    CHECK(fwrite(host, 1, N, file) != N); // RACE

    rewind(file);
    for (int byte; (byte = getc(file)) != EOF;)
        sum += byte;
    return finish(fixed, sum, 3 * N);
}
