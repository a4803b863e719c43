// Each kernel runs as one thread.
__device__ int before, counter, after;
static __device__ int hidden[4];
__managed__ int total = 5;
__managed__ int neighbour;

extern "C" __global__ void store(int *cell, int value)
{
    *cell = value;
}

extern "C" __global__ void count(int *, int value)
{
    counter = value + before + after;
}

extern "C" __global__ void hide(int *, int index)
{
    hidden[index] = 1;
}

extern "C" __global__ void reveal(int *cell, int index)
{
    *cell = hidden[index];
}

extern "C" __global__ void add(int *, int value)
{
    total += value;
}
