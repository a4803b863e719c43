/* The gap after the first parameter shows whether a replay lays them out as the kernel does. */
extern "C" __global__ void add(unsigned char value, unsigned *cells)
{
    cells[blockIdx.x * blockDim.x + threadIdx.x] += value;
}

extern "C" __global__ void idle()
{
}
