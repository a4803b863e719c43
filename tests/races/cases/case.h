// Code shared by the race cases.
#pragma once

#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vector>

#define CHECK(call)                                                                           \
    do {                                                                                      \
        int status = (int)(call);                                                             \
        if (status) {                                                                         \
            fprintf(stderr, "%s:%d: %s failed with %d\n", __FILE__, __LINE__, #call, status); \
            exit(2);                                                                          \
        }                                                                                     \
    } while (0)

static inline bool is_fixed(int argc, char **argv)
{
    return argc > 1 && !strcmp(argv[1], "fixed");
}

static inline cudaStream_t nonblocking_stream()
{
    cudaStream_t stream;

    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static inline cudaEvent_t new_event()
{
    cudaEvent_t event;

    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
}

// Waits for the whole device, then sums n elements of device memory.
template <typename T> static long device_sum(const T *dev, size_t n)
{
    std::vector<T> host(n);
    long sum = 0;

    CHECK(cudaDeviceSynchronize());
    CHECK(cudaMemcpy(host.data(), dev, n * sizeof(T), cudaMemcpyDeviceToHost));
    for (T value : host)
        sum += (long)value;
    return sum;
}

// Returns the exit status. Printing the result keeps the racy reads from being optimised away.
static inline int finish(bool fixed, long got, long want)
{
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    printf("got %ld, want %ld\n", got, want);
    return fixed && got != want;
}
