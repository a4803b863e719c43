/* Tensor maps, with the limits that cuda.h states. Swizzles and the like are not encoded. */
#include <string.h>

#include "standin/standin.h"

struct tensor {
    CUtensorMapDataType type;
    cuuint32_t rank;
    void *address;
    const cuuint64_t *sizes, *strides;
    const cuuint32_t *steps;
    CUtensorMapInterleave interleave;
    cuuint32_t inner_box;
};

static const struct element {
    uint8_t code, bytes;
} elements[] = {
    [CU_TENSOR_MAP_DATA_TYPE_UINT8] = {0, 1},        [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {1, 2},
    [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {2, 4},       [CU_TENSOR_MAP_DATA_TYPE_INT32] = {3, 4},
    [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {4, 8},       [CU_TENSOR_MAP_DATA_TYPE_INT64] = {5, 8},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {6, 2},      [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {7, 4},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {9, 8},      [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {10, 2},
    [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = {8, 4},  [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = {7, 4},
    [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = {8, 4},
};

/* False if the number does not fit. */
static bool put(CUtensorMap *map, unsigned first, unsigned width, uint64_t number)
{
    for (unsigned bit = 0; bit < width; bit++)
        map->opaque[(first + bit) / 64] |= (number >> bit & 1) << (first + bit) % 64;
    return !(number >> width);
}

static bool is_placed_well(const CUtensorMap *map, const void *address)
{
    return map && !((uintptr_t)map % 64) && address && !((uintptr_t)address % 16);
}

static bool put_tensor(CUtensorMap *map, struct tensor tensor)
{
    if (!is_placed_well(map, tensor.address) || tensor.rank - 1 >= 5 ||
        tensor.type > CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ ||
        tensor.inner_box * elements[tensor.type].bytes % 16)
        return false;
    memset(map, 0, sizeof *map);
    map->opaque[0] = (uintptr_t)tensor.address;

    bool fits = put(map, 68, 3, tensor.rank - 1) && put(map, 71, 4, elements[tensor.type].code) &&
                put(map, 75, 2, tensor.interleave) && put(map, 440, 8, tensor.inner_box - 1);

    for (unsigned i = 0; fits && i < tensor.rank; i++)
        fits = put(map, 256 + 32 * i, 32, tensor.sizes[i] - 1) &&
               put(map, 416 + 3 * i, 3, tensor.steps[i] - 1);
    for (unsigned i = 0; fits && i + 1 < tensor.rank; i++) {
        put(map, 96 + 32 * i, 32, tensor.strides[i] >> 4);
        fits = !(tensor.strides[i] % 16) && put(map, 224 + 4 * i, 4, tensor.strides[i] >> 36);
    }
    return fits;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress,
                                const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill)
{
    ENTER_CONTEXT(context);
    (void)swizzle, (void)l2Promotion, (void)oobFill;

    bool fits =
        put_tensor(tensorMap, (struct tensor){tensorDataType, tensorRank, globalAddress, globalDim,
                                              globalStrides, elementStrides, interleave, *boxDim});

    for (unsigned i = 1; fits && i < tensorRank; i++)
        fits = put(tensorMap, 440 + 8 * i, 8, boxDim[i] - 1);
    return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool put_corner(CUtensorMap *map, unsigned first, unsigned count, const int *corner)
{
    unsigned width = 16 / count;

    for (unsigned i = 0; i < count; i++) {
        put(map, first + i * width, width, (unsigned)corner[i]);
        if (corner[i] < -(1 << (width - 1)) || corner[i] >= 1 << (width - 1))
            return false;
    }
    return true;
}

CUresult cuTensorMapEncodeIm2col(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                 cuuint32_t tensorRank, void *globalAddress,
                                 const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                 const int *pixelBoxLowerCorner, const int *pixelBoxUpperCorner,
                                 cuuint32_t channelsPerPixel, cuuint32_t pixelsPerColumn,
                                 const cuuint32_t *elementStrides, CUtensorMapInterleave interleave,
                                 CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2Promotion,
                                 CUtensorMapFloatOOBfill oobFill)
{
    ENTER_CONTEXT(context);
    (void)swizzle, (void)l2Promotion, (void)oobFill;

    bool fits = tensorRank >= 3 &&
                put_tensor(tensorMap, (struct tensor){tensorDataType, tensorRank, globalAddress,
                                                      globalDim, globalStrides, elementStrides,
                                                      interleave, channelsPerPixel}) &&
                put(tensorMap, 64, 1, 1) &&
                put_corner(tensorMap, 448, tensorRank - 2, pixelBoxLowerCorner) &&
                put_corner(tensorMap, 464, tensorRank - 2, pixelBoxUpperCorner) &&
                put(tensorMap, 480, 10, pixelsPerColumn - 1);

    return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuTensorMapReplaceAddress(CUtensorMap *tensorMap, void *globalAddress)
{
    ENTER_CONTEXT(context);
    if (!is_placed_well(tensorMap, globalAddress))
        return CUDA_ERROR_INVALID_VALUE;
    tensorMap->opaque[0] = (uintptr_t)globalAddress;
    return CUDA_SUCCESS;
}
