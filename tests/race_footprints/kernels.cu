__device__ unsigned thread_number()
{
    unsigned block = blockIdx.y * gridDim.x + blockIdx.x;

    return (block * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

extern "C" __global__ void fill(unsigned stride, unsigned char *bytes)
{
    bytes[thread_number() * stride] = 1; // FILL
}

/* Two lines, whose words alternate. */
extern "C" __global__ void fill_pairs(unsigned stride, unsigned *words)
{
    unsigned *own = words + thread_number() * stride;

    asm volatile("st.global.u32 [%0], 1;" : : "l"(own));     // EVEN
    asm volatile("st.global.u32 [%0], 2;" : : "l"(own + 1)); // ODD
}

extern "C" __global__ void count(unsigned stride, unsigned *words)
{
    atomicExch(&words[thread_number() * stride], 1); // DEVICE
}

extern "C" __global__ void count_in_block(unsigned stride, unsigned *words)
{
    atomicExch_block(&words[thread_number() * stride], 1); // BLOCK
}

extern "C" __global__ void idle(unsigned stride, unsigned *words)
{
}

extern "C" __global__ void fetch(unsigned wanted, unsigned *words)
{
    if (wanted)
        words[0] = tex1Dfetch<unsigned>(words[1], threadIdx.x);
}

/* For the oldest launch calls, whose parameters the stand-in limits to one pointer. */
extern "C" __global__ void fill_one(unsigned char *bytes)
{
    bytes[threadIdx.x] = 1; // ONE
}

/* Each needs the other to run at the same time. */
extern "C" __global__ void meet(unsigned own, volatile unsigned *flags)
{
    flags[own] = 1;
    while (!flags[!own]) {
    }
}
