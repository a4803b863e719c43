/* tile_program OFFSET [interleaved]: one stream stores the last tiles of a matrix's rows, while
 * another sets the byte at the offset. */
#include <stdlib.h>

#include "agent/gpu.h"

enum { COLUMNS = 1000, ROWS = 100, PITCH = 1024, TILE_COLUMNS = 64, TILE_ROWS = 8 };

int main(int argc, char **argv)
{
    CUdeviceptr matrix, map_on_gpu;
    CUstream streams[2];
    CUtensorMap map;
    int column = COLUMNS - COLUMNS % TILE_COLUMNS;

    EXPECT(argc > 1);
    gpu_open(0);

    CUfunction kernel = function_of(module_from("tiles.cubin"), "store_tiles");

    CHECK(cuMemAlloc_v2(&matrix, (size_t)2 * ROWS * PITCH));
    CHECK(cuMemAlloc_v2(&map_on_gpu, sizeof map));
    CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT8, 2,
                                 (void *)matrix, /* NOLINT(performance-no-int-to-ptr) */
                                 (cuuint64_t[]){COLUMNS, ROWS}, (cuuint64_t[]){PITCH},
                                 (cuuint32_t[]){TILE_COLUMNS, TILE_ROWS}, (cuuint32_t[]){1, 1},
                                 argc > 2 ? CU_TENSOR_MAP_INTERLEAVE_16B
                                          : CU_TENSOR_MAP_INTERLEAVE_NONE,
                                 CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                 CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    CHECK(cuMemcpyHtoD_v2(map_on_gpu, &map, sizeof map));
    CHECK(cuCtxSynchronize());
    for (unsigned i = 0; i < 2; i++)
        CHECK(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    CHECK(cuLaunchKernel(kernel, ROWS / TILE_ROWS + 1, 1, 1, 1, 1, 1, 0, streams[0],
                         (void *[]){&map_on_gpu, &column}, NULL));
    CHECK(cuMemsetD8Async(matrix + strtoul(argv[1], NULL, 10), 0, 1, streams[1]));
    CHECK(cuCtxSynchronize());
    return 0;
}
