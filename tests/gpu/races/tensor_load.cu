// A bulk tensor copy loads a tile while another stream clears a cell at the tile's edge.
// Fix: clear the next cell, which lies between two of the tile's rows.
#include "tile.cuh"

constexpr int MAX_TRIES = 1000;

#define LOAD_TILE(tile, map, barrier)                                                           \
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes " \
                 "[%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(tile)),                     \
                 "l"(map), "r"(TILE_X), "r"(TILE_Y), "r"(barrier)                               \
                 : "memory")

__device__ static bool has_arrived(unsigned barrier)
{
    unsigned arrived;

    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 "
                 "%0, 1, 0, p; }"
                 : "=r"(arrived)
                 : "r"(barrier)
                 : "memory");
    return arrived;
}

__global__ void load(unsigned *out, const __grid_constant__ CUtensorMap map)
{
    __shared__ alignas(128) unsigned tile[TILE_CELLS];
    __shared__ unsigned long long state;
    unsigned barrier = shared_address(&state);

    if (!threadIdx.x) {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier)
                     : "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                     "n"(sizeof tile)
                     : "memory");
        LOAD_TILE(tile, &map, barrier); // RACE
    }
    __syncthreads();
    for (int i = 0; i < MAX_TRIES && !has_arrived(barrier); i++)
        __nanosleep(1000000);
    out[threadIdx.x] = tile[threadIdx.x];
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    cudaStream_t work = nonblocking_stream(), other = nonblocking_stream();
    matrix ones;
    unsigned *out;

    CHECK(cudaMalloc(&out, TILE_CELLS * sizeof *out));
    load<<<1, TILE_CELLS, 0, work>>>(out, ones.map);
    CHECK(cudaMemsetAsync(ones.edge(fixed), 0, sizeof(unsigned), other)); // RACE
    return finish(fixed, device_sum(out, TILE_CELLS), TILE_CELLS);
}
