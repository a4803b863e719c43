// A matrix of ones with a tensor map, and one tile of it.
#pragma once

#include "case.h"
#include <cuda.h>

constexpr int SIDE = 128, TILE = 16, TILE_X = 32, TILE_Y = 48, TILE_CELLS = TILE * TILE;

struct matrix {
    unsigned *cells;
    CUtensorMap map;

    matrix()
    {
        const cuuint64_t sizes[] = {SIDE, SIDE}, strides[] = {SIDE * sizeof *cells};
        const cuuint32_t box[] = {TILE, TILE}, steps[] = {1, 1};
        std::vector<unsigned> ones(SIDE * SIDE, 1);
        decltype(&cuTensorMapEncodeTiled) encode = NULL;

        CHECK(cudaMalloc(&cells, SIDE * strides[0]));
        CHECK(cudaMemcpy(cells, ones.data(), SIDE * strides[0], cudaMemcpyHostToDevice));
        CHECK(cudaDeviceSynchronize());
        CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000,
                                               cudaEnableDefault));
        CHECK(!encode);
        CHECK(encode(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, cells, sizes, strides, box, steps,
                     CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                     CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    }

    // The last cell of a middle row of the tile, or the cell after it.
    unsigned *edge(bool outside) const
    {
        return cells + (TILE_Y + TILE / 2) * SIDE + TILE_X + TILE - 1 + outside;
    }
};

__device__ inline unsigned shared_address(const void *pointer)
{
    return __cvta_generic_to_shared(pointer);
}
