/* Kernels that all do the same, under the kinds of name that a kprobe can have. */
#include "names.h"

#define KERNEL(name)                                                                        \
    __global__ void name(const float *left, const float *right, float *sum, unsigned count) \
    {                                                                                       \
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;                                 \
                                                                                            \
        if (i < count)                                                                      \
            sum[i] = left[i] + right[i];                                                    \
    }

KERNEL(vector_add)
extern "C" KERNEL(plain_add) extern "C" KERNEL(schedule) /* Linux has a function of this name */
    extern "C" KERNEL(LONG_NAME)
