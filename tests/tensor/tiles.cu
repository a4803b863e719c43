// Each block stores one tile of a column of tiles.
extern "C" __global__ void store_tiles(const void *map, int column)
{
    asm volatile(
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(map),
        "r"(column), "r"(blockIdx.x * 8), "r"(1024));
}
