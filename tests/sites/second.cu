/* Linked with gpu/sites/kernels.cu, it gives the line table a second unit, and a function that is
 * dropped. */
extern __device__ float fetch(const float *cells, unsigned i);

__device__ __noinline__ void unused(float *cells)
{
    cells[threadIdx.x] = 1;
}

extern "C" __global__ void counting(float *cells)
{
    for (unsigned i = 0; i < threadIdx.x; i++)
        atomicAdd(cells, __ldg(cells + i) * fetch(cells, i));
}
