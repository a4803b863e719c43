/* What the timed programs share. Each answers a line on stdin with one JSON object. */
#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <vector>

enum { FILL_BYTE = 0x3c };

static void fail(const char *why)
{
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, why);
    exit(1);
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess)
        fail(cudaGetErrorString(status));
}

static __device__ __forceinline__ void add_one_element(const float *left, const float *right,
                                                       float *sum, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i < count)
        sum[i] = left[i] + right[i];
}

static void check_last_sums(const float *left, const float *sum, int count)
{
    std::vector<float> tail(std::min(count, 4096));
    float term;

    check(cudaMemcpy(&term, left, sizeof(term), cudaMemcpyDefault));
    check(cudaMemcpy(tail.data(), sum + count - tail.size(), tail.size() * sizeof(float),
                     cudaMemcpyDefault));
    for (float value : tail)
        if (value != term + term)
            fail("a sum is wrong");
}

static void answer_times(std::vector<float> &microseconds, long long threads)
{
    std::sort(microseconds.begin(), microseconds.end());
    printf("{\"microseconds\": %.4f, \"threads\": %lld}\n", microseconds[microseconds.size() / 2],
           threads);
    fflush(stdout);
}

static void answer_ready()
{
    puts("{\"threads\": 0}");
    fflush(stdout);
}
