// Each way of launching races with a memset, so the report must find each marked line behind nvcc's
// stubs and the runtime. Each launch has a function of its own, whose name ends in "launcher".
#include <algorithm>
#include <cuda_runtime.h>

#define LAUNCHER __attribute__((noinline, noclone)) void

__global__ void plain(int *out)
{
    *out = 1;
}

extern "C" __global__ void unmangled(int *out)
{
    *out = 2;
}

static __global__ void internal(int *out)
{
    *out = 3;
}

namespace
{
template <typename T> __global__ void hidden(T *out)
{
    *out = 4;
}
} // namespace

namespace outer
{
template <typename T, int N> __global__ void generic(T *out)
{
    atomicAdd(out, N); /* mark: atomic */
}
} // namespace outer

cudaStream_t stream;
volatile int launched; // keeps tail calls away

LAUNCHER plain_launcher(int *out)
{
    plain<<<1, 1, 0, stream>>>(out); /* mark: plain */
    launched = 1;
}

LAUNCHER unmangled_launcher(int *out)
{
    unmangled<<<1, 1, 0, stream>>>(out); /* mark: unmangled */
    launched = 1;
}

LAUNCHER internal_launcher(int *out)
{
    internal<<<1, 1, 0, stream>>>(out); /* mark: internal */
    launched = 1;
}

LAUNCHER hidden_launcher(int *out)
{
    hidden<<<1, 1, 0, stream>>>(out); /* mark: hidden */
    launched = 1;
}

LAUNCHER generic_launcher(int *out)
{
    outer::generic<int, 5><<<1, 1, 0, stream>>>(out); /* mark: generic */
    launched = 1;
}

LAUNCHER lambda_launcher(int *out)
{
    std::for_each(out, out + 1, [](int &word) {
        cudaMemsetAsync(&word, 1, sizeof word, stream); /* mark: lambda */
        launched = 1;
    });
    launched = 1;
}

int main()
{
    int *words;

    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMalloc(&words, 64);        /* mark: made */
    cudaMemsetAsync(words, 0, 64); /* mark: memset */
    plain_launcher(words);
    unmangled_launcher(words + 1);
    internal_launcher(words + 2);
    hidden_launcher(words + 3);
    generic_launcher(words + 4);
    lambda_launcher(words + 5);
    return cudaDeviceSynchronize();
}
