#pragma once

static __device__ __forceinline__ float inner(const float *cells, unsigned i)
{
    return cells[i]; /* line: inner */
}

static __device__ __forceinline__ float middle(const float *cells, unsigned i)
{
    return inner(cells, i);
}
