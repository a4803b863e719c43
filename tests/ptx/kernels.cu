// What nvcc writes for ordinary code: tables, calls, inlining, and assembly with scopes of its own.
__device__ const char *words[] = {"one", "two"};
__constant__ double weights[3] = {0.5, -1e-9, 3};
__managed__ int total;

__device__ __forceinline__ float fetch(const float *from)
{
    return *from; // innermost
}

__device__ __forceinline__ float fetch_twice(const float *from)
{
    return 2 * fetch(from);
}

__device__ __noinline__ void add_to(int *place, int amount)
{
    if (amount < 0)
        asm volatile("exit;");
    atomicAdd(place, amount);
}

extern "C" __global__ void scales(float *to, const float *from, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;

    if (i >= count)
        return;
    float value = fetch_twice(from + i); // outermost

    __syncthreads();
    to[i] = value * to[i + 1] + 1;
    add_to(&total, count);
}

extern "C" __global__ void __launch_bounds__(256, 2) gathers(int *to, int index)
{
    __shared__ int tile[256];
    int own[16];

    for (int i = 0; i < 16; i++)
        own[i] = words[i & 1][0] + weights[i % 3];
    tile[threadIdx.x] = own[index & 15];
    asm volatile("{ .reg .pred p;\n setp.ne.u32 p,%1,0; { .reg .b32 t; /* } */ again:\n"
                 "@ p ld .volatile.u32 t,[ %0 + 4 ]; setp.eq.u32 p,t,1; @p bra again; }}" ::"l"(to),
                 "r"(index));
    add_to(index & 16 ? tile : to, tile[index]);
}
