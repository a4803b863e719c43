#pragma once

static __device__ __forceinline__ float inner(const float *cells, unsigned i)
{
    return cells[i]; /* line: inner */
}

static __device__ __forceinline__ float middle(const float *cells, unsigned i)
{
    return inner(cells, i);
}

static __device__ __forceinline__ float shallow(const float *cells, unsigned i)
{
    return cells[i]; /* line: shallow */
}
