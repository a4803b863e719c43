// Every way in which control moves within a kernel's section, and out of it.
#include <cstdio>

template <unsigned Shift> __device__ __noinline__ unsigned fold(unsigned value)
{
    return value >> Shift ^ value;
}

extern "C" __global__ void by_table(unsigned *words)
{
    asm volatile("{\n"
                 "targets: .branchtargets one, two, end;\n"
                 "brx.idx %0, targets;\n"
                 "one: red.add.u32 [%1], 1;\n"
                 "two: red.xor.b32 [%1], 2;\n"
                 "end:\n"
                 "}" ::"r"(words[threadIdx.x]),
                 "l"(words));
}

extern "C" __global__ void by_call(unsigned *words)
{
    words[threadIdx.x] = fold<3>(words[0]) + __shfl_xor_sync(words[1], fold<3>(words[2]), 1);
}

extern "C" __global__ void to_the_driver(unsigned *words)
{
    if (words[threadIdx.x])
        printf("%u\n", words[1]);
}

extern "C" __global__ void without_accesses()
{
}

/* An attribute names its load. */
extern "C" __global__ void with_unused_bytes(uint4 *words)
{
    uint4 all = words[threadIdx.x];

    words[0].x = all.x + all.y * all.w;
}
