// Tensor copies for the emulator, which moves no data for them.
#include <stdint.h>

// clang-format off
#define LOAD(rank, mode) "cp.async.bulk.tensor." rank ".shared::cluster.global" mode ".mbarrier::complete_tx::bytes"
#define STORE(rank, mode) "cp.async.bulk.tensor." rank ".global.shared::cta" mode ".bulk_group"

// Each copy takes the next map. One thread makes the first five, and two make the last.
extern "C" __global__ void copies(const char *maps, int a, int b, int c, int d, int e, float *out)
{
    float product;

    if (threadIdx.x == 37)
        asm volatile(LOAD("1d", "") " [%6], [%0, {%1}], [%6+1024];"
                     "{.reg .b64 map; add.u64 map, %0, 128;"
                     LOAD("5d", "") ".multicast::cluster [%6], [map, {%1, %2, %3, %4, %5}], [%6+1024], 3;"
                     "add.u64 map, map, 128;"
                     LOAD("4d", ".im2col") ".multicast::cluster [%6], [map, {%4, %3, %2, %1}], [%6+1024], {2, 3}, 1;"
                     "add.u64 map, map, 128;"
                     STORE("3d", ".im2col_no_offs") " [map, {%3, %1, %2}], [%6];"
                     "add.u64 map, map, 128;"
                     "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [map, {%5, %4}], [%6];}"
                     :: "l"(maps), "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(1024));
    asm volatile("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(out[threadIdx.x]), "f"(out[threadIdx.x + 64]));
    asm volatile("{.reg .pred p; setp.lt.u32 p, %3, 2; @p " LOAD("2d", "") " [%2], [%0, {%1, %3}], [%2+1024];}"
                 :: "l"(maps + 640), "r"(a), "r"(1024), "r"(threadIdx.x));
    out[threadIdx.x] = product + 1;
}

// PTX defines these by what they mean, so ptxas's code for them shows where each field lies.
#define REPLACE(field, type, operands) "tensormap.replace.tile." field ".global.b1024." type " [%0], " operands ";"
#define DIMENSION(i) \
    asm volatile(REPLACE("global_dim", "b32", #i ", %1") REPLACE("box_dim", "b32", #i ", %2") \
                 REPLACE("element_stride", "b32", #i ", %3") \
                 :: "l"(map), "r"(1000 + i), "r"(256 - 8 * i), "r"(1 + i) : "memory")
#define PITCH(i) \
    asm volatile(REPLACE("global_stride", "b64", #i ", %1") :: "l"(map), "l"(pitch * (i + 1)) : "memory")

template <int type> __device__ void fill_map(char *map, uint64_t address, uint64_t pitch)
{
    asm volatile(REPLACE("global_address", "b64", "%1") REPLACE("rank", "b32", "4") REPLACE("elemtype", "b32", "%2")
                 :: "l"(map), "l"(address), "n"(type) : "memory");
    DIMENSION(0); DIMENSION(1); DIMENSION(2); DIMENSION(3); DIMENSION(4);
    PITCH(0); PITCH(1); PITCH(2); PITCH(3);
    if constexpr (type > 0)
        fill_map<type - 1>(map - 128, address, pitch);
}

// A map for each of the 13 types, and then one that is interleaved.
extern "C" __global__ void fill_maps(char *maps, uint64_t address, uint64_t pitch)
{
    fill_map<12>(maps + 12 * 128, address, pitch);
    fill_map<0>(maps + 13 * 128, address, pitch);
    asm volatile(REPLACE("interleave_layout", "b32", "2") :: "l"(maps + 13 * 128) : "memory");
}
