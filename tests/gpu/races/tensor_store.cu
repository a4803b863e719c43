// A bulk tensor copy stores a tile while another stream clears a cell at the tile's edge.
// Fix: clear the next cell, which lies between two of the tile's rows.
#include "tile.cuh"

#define STORE_TILE(map, tile)                                                                     \
    asm volatile(                                                                                 \
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(map), \
        "r"(TILE_X), "r"(TILE_Y), "r"(shared_address(tile))                                       \
        : "memory")

__global__ void store(const __grid_constant__ CUtensorMap map)
{
    __shared__ alignas(128) unsigned tile[TILE_CELLS];

    tile[threadIdx.x] = 2;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x)
        return;
    STORE_TILE(&map, tile); // RACE
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t work = nonblocking_stream(), other = nonblocking_stream();
    matrix ones;

    store<<<1, TILE_CELLS, 0, work>>>(ones.map);
    CHECK(cudaMemsetAsync(ones.edge(fixed), 0, sizeof(unsigned), other)); // RACE
    return finish(fixed, device_sum(ones.cells, SIDE * SIDE), SIDE * SIDE + TILE_CELLS - 1);
}
