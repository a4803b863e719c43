/* Kernels that add two vectors, with accesses on lines that the tests know by their comments. */
#include "inlined.cuh"

#define ADDER(name)                                                                    \
    extern "C" __global__ void name(const float *left, const float *right, float *sum, \
                                    unsigned count)

ADDER(direct)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i >= count)
        return;
    float first = left[i];   /* line: direct left */
    float second = right[i]; /* line: direct right */

    sum[i] = first + second; /* line: direct sum */
}

ADDER(inlining)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    float first = middle(left, i);    /* line: inlining left */
    float second = shallow(right, i); /* line: inlining right */

    sum[i] = first + second; /* line: inlining sum */
}

__device__ __noinline__ float fetch(const float *cells, unsigned i)
{
    return cells[i]; /* line: fetch */
}

ADDER(calling)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

    sum[i] = fetch(left, i) + fetch(right, i); /* line: calling sum */
}
