// Every way in which a variable can be placed. It is never run.
__managed__ int total = 5;
__managed__ __align__(256) double samples[300];
__device__ int plain = 3;
__managed__ int *pointer = &plain;
__constant__ int factor;

__device__ __noinline__ int sample(int index)
{
    return samples[index] + total;
}

extern "C" __global__ void use(int *out)
{
    *out = total + *pointer + plain + factor + sample(*out);
}
