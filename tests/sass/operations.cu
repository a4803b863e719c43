// Instructions that ordinary kernels lack, for nvdisasm to describe. Nothing here is ever run.
#include <stdint.h>

// clang-format off
#define MBARRIER ".mbarrier::complete_tx::bytes"

extern "C" __global__ void copies(char *global, unsigned shared, unsigned count)
{
    char *from = global + threadIdx.x * 16;
    unsigned to = shared + threadIdx.x * 16, size = count + threadIdx.x;
    uint64_t phase;

    asm volatile("cp.async.ca.shared.global [%0+32], [%1+-64], 4;"
                 "cp.async.ca.shared.global [%0], [%1], 8, %2;"
                 "cp.async.cg.shared.global [%0+-16], [%1], 16, 5;"
                 "cp.async.ca.shared.global [%0], [%1], 4, 0;"
                 "{.reg .pred p; setp.ne.u32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p;}"
                 "cp.async.commit_group; cp.async.wait_group 1;"
                 "cp.async.mbarrier.arrive.shared.b64 [%0];"
                 "st.async.weak.shared::cluster" MBARRIER ".v4.u32 [%0], {%2, %2, %2, %2}, [%3];"
                 "red.async.relaxed.cluster.shared::cluster" MBARRIER ".add.u64 [%0], %1, [%3];"
                 "prefetch.global.L2 [%1]; barrier.cluster.arrive; barrier.cluster.wait;"
                 "bar.arrive 1, 64; bar.sync %2, %0; nanosleep.u32 %2;"
                 :: "r"(to), "l"(from), "r"(size), "r"(shared));
    asm volatile("cp.async.bulk.shared::cluster.global" MBARRIER " [%0], [%1], %2, [%3];"
                 "cp.async.bulk.global.shared::cta.bulk_group [%1], [%0], 4096;"
                 "cp.async.bulk.shared::cluster.shared::cta" MBARRIER " [%0], [%3], 256, [%3];"
                 "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%1], [%0], 512;"
                 "cp.async.bulk.prefetch.L2.global [%1], 512;"
                 "cp.async.bulk.tensor.1d.shared::cluster.global" MBARRIER " [%0], [%1, {%2}], [%3];"
                 "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%1, {%2}], [%0];"
                 "cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%1, {%2}], [%0];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
                 :: "r"(shared), "l"(global), "r"(count), "r"(shared + 512));
    asm volatile("{.reg .pred p; mbarrier.init.shared.b64 [%2], %1;"
                 "mbarrier.arrive.shared.b64 %0, [%2]; mbarrier.test_wait.shared.b64 p, [%2], %0;"
                 "@p mbarrier.inval.shared.b64 [%2]; elect.sync %1|p, -1;}"
                 : "=l"(phase), "+r"(size) : "r"(to));
    *from = size + phase + __syncthreads_count(size) + __syncthreads_or(to);
}

#define UPDATE(space, operation, kind, value)                                     \
    asm volatile("atom" space operation " %0, [%1+16], %0;"                       \
                 "red" space operation " [%1+-16], %0;" : "+" kind(value) : "l"(at))
#define SWAP(space, type, kind, value) \
    asm volatile("atom" space ".cas" type " %0, [%1+8], %0, 5;" : "+" kind(value) : "l"(at))
#define UPDATES(space)                                                            \
    UPDATE(space, ".min.s32", "r", word); UPDATE(space, ".add.u64", "l", pair);   \
    UPDATE(space, ".add.f32", "f", single); UPDATE(space, ".add.f64", "d", wide); \
    UPDATE(space, ".add.noftz.f16x2", "r", word);                                 \
    SWAP(space, ".b32", "r", word); SWAP(space, ".b64", "l", pair);               \
    asm volatile("{.reg .b128 a; mov.b128 a, {%0, %1}; atom" space ".exch.b128 a, [%1], a;" \
                 "mov.b128 {%0, %1}, a;} red" space ".add.u32 [%1], 1;" : "+l"(pair), "+l"(at))

extern "C" __global__ void atomics(char **pointers)
{
    char *at = pointers[threadIdx.x];
    unsigned word = *at;
    uint64_t pair = word;
    float single = word;
    double wide = word;

    UPDATES(""); UPDATES(".global"); UPDATES(".shared");
    asm volatile("atom.global.add.v2.f32 {%0, %0}, [%1], {%0, %0};"
                 "red.global.add.v4.f32 [%1], {%0, %0, %0, %0};" : "+f"(single) : "l"(at));
    asm volatile("{.reg .b32 a, b, c; multimem.ld_reduce.global.add.u32 %0, [%1];"
                 "multimem.ld_reduce.global.add.v4.f16x2 {%0, a, b, c}, [%1+16];"
                 "multimem.st.global.v4.f32 [%1], {%0, a, b, c};}" : "+r"(word) : "l"(at));
    *at = word + pair + single + wide + __isShared(at);
}

#define STRONG(space, scope)                                                                  \
    asm volatile("ld.acquire" scope space ".u32 %0, [%1]; st.release" scope space ".u32 [%1+4], %0;" \
                 "atom" scope space ".cas.b32 %0, [%1+8], %0, 5; red" scope space ".or.b32 [%1], %0;" \
                 : "+r"(word) : "l"(at))
#define SCOPES(space) STRONG(space, ".cta"); STRONG(space, ".cluster"); STRONG(space, ".gpu"); STRONG(space, ".sys")

extern "C" __global__ void scopes(unsigned **pointers)
{
    unsigned *at = pointers[threadIdx.x], word = *(volatile unsigned *)at + __ldg(at + 1);

    SCOPES(""); SCOPES(".global"); SCOPES(".shared");
    asm volatile("st.mmio.relaxed.sys.global.u32 [%1], %0;" :: "r"(word), "l"(at));
}

extern "C" __global__ void images(cudaTextureObject_t *textures, cudaSurfaceObject_t surface, float4 *out)
{
    float4 v = out[threadIdx.x];

    v = tex3DLod<float4>(textures[0], v.x, v.y, v.z, v.w);
    v = tex2Dgather<float4>(textures[1], v.x, v.w);
    v = tex2DGrad<float4>(textures[2], v.x, v.y, {v.z, v.w}, {v.x, v.z});
    v.x = tex1Dfetch<float>(textures[threadIdx.x], v.y);
    surf2Dwrite(v, surface, v.x, v.y);
    *out = surf3Dread<float4>(surface, v.x, v.y, v.z);
}

#define C2 "{%0, %1}"
#define C4 "{%0, %1, %2, %3}"
#define A1 "{%4}"
#define A2 "{%4, %5}"
#define A4 "{%4, %5, %6, %7}"
#define A8 "{%4, %5, %6, %7, %8, %9, %10, %11}"
#define B1 "{%8}"
#define B2 "{%8, %9}"
#define B4 "{%8, %9, %10, %11}"
#define RESULTS(kind, v) "+" kind(v[0]), "+" kind(v[1]), "+" kind(v[2]), "+" kind(v[3])
#define FOUR(kind, v, i) kind(v[i]), kind(v[i + 1]), kind(v[i + 2]), kind(v[i + 3])
#define MULTIPLY(kind, v, text) asm volatile(text : RESULTS(kind, v) : FOUR(kind, v, 4), FOUR(kind, v, 8))
#define MMA(shape, types, c, a, b) "mma.sync.aligned." shape ".row.col." types " " c "," a "," b "," c ";"
#define SPARSE(shape, types, a, b) \
    "mma.sp::ordered_metadata.sync.aligned." shape ".row.col." types " " C4 "," a "," b "," C4 ", %11, 0;"

extern "C" __global__ void matrices(unsigned *words, double *doubles)
{
    unsigned w[12];
    double d[12];

    for (int i = 0; i < 12; i++) {
        w[i] = words[threadIdx.x + i * 32];
        d[i] = doubles[threadIdx.x + i * 32];
    }
    MULTIPLY("r", w, MMA("m16n8k8", "f16.f16.f16.f16", C2, A2, B1)
                     MMA("m16n8k16", "f32.bf16.bf16.f32", C4, A4, B2)
                     MMA("m16n8k4", "f32.tf32.tf32.f32", C4, A2, B1)
                     MMA("m16n8k8", "f32.tf32.tf32.f32", C4, A4, B2)
                     MMA("m8n8k16", "s32.s8.s8.s32", C2, A1, B1)
                     MMA("m16n8k16", "s32.s8.u8.s32", C4, A2, B1)
                     MMA("m16n8k32", "s32.s8.s8.s32", C4, A4, B2)
                     MMA("m8n8k128", "s32.b1.b1.s32.and.popc", C2, A1, B1)
                     MMA("m16n8k128", "s32.b1.b1.s32.and.popc", C4, A2, B1)
                     MMA("m16n8k256", "s32.b1.b1.s32.and.popc", C4, A4, B2)
                     SPARSE("m16n8k16", "f32.f16.f16.f32", A2, B2)
                     SPARSE("m16n8k32", "f32.f16.f16.f32", A4, B4)
                     SPARSE("m16n8k16", "f32.tf32.tf32.f32", A4, B4)
                     SPARSE("m16n8k32", "s32.s8.s8.s32", A2, B2)
                     SPARSE("m16n8k64", "s32.s8.s8.s32", A4, B4)
                     "movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;"
                     "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];"
                     "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 " C2 ", [%0+16];"
                     "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0+32], " C4 ";");
    MULTIPLY("d", d, MMA("m8n8k4", "f64.f64.f64.f64", C2, A1, B1)
                     MMA("m16n8k4", "f64.f64.f64.f64", C4, A2, B1)
                     MMA("m16n8k8", "f64.f64.f64.f64", C4, A4, B2)
                     MMA("m16n8k16", "f64.f64.f64.f64", C4, A8, B4));
    words[threadIdx.x] = w[0] + w[1] + w[2] + w[3] + d[0] + d[1] + d[2] + d[3];
}

#define WGMMA(form, operands)                                                             \
    asm volatile("wgmma.fence.sync.aligned; wgmma.mma_async" form " " C4 "," operands ";" \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"      \
                 : RESULTS("r", w) : FOUR("r", w, 4), "l"(descriptor), "r"(w[4] + 1))

extern "C" __global__ void warpgroups(unsigned *words, uint64_t descriptor)
{
    unsigned w[8];

    for (int i = 0; i < 8; i++)
        w[i] = words[threadIdx.x + i * 32];
    WGMMA(".sync.aligned.m64n8k16.f32.f16.f16", "%8, %8, 1, 1, 1, 0, 0");
    WGMMA(".sync.aligned.m64n16k16.f16.f16.f16", A4 ", %8, 1, 1, 1, 0");
    WGMMA(".sync.aligned.m64n8k32.f32.e4m3.e5m2", A4 ", %8, 1, 1, 1");
    WGMMA(".sync.aligned.m64n8k32.s32.s8.s8", A4 ", %8, 1");
    WGMMA(".sync.aligned.m64n8k256.s32.b1.b1.and.popc", "%8, %8, 1");
    WGMMA(".sp.sync.aligned.m64n8k32.f32.f16.f16", A4 ", %8, %9, 0, 1, 1, 1, 0");
    words[threadIdx.x] = w[0] + w[1] + w[2] + w[3];
}
// clang-format on

// Conversions, a jump table, and subroutines for the divisions.
extern "C" __global__ void arithmetic(unsigned *words, double *doubles)
{
    unsigned a = words[threadIdx.x], b = words[a], c = words[b];
    double wide = doubles[c];

    asm volatile("{ targets: .branchtargets first, second; brx.idx %0, targets;"
                 "first: add.u32 %0, %0, %1; second: }"
                 : "+r"(a)
                 : "r"(b));
    a = __vimax3_s32(a, b, c) + __dp4a(a, b, c) + __umulhi(a, b) + __brev(c);
    b = __match_any_sync(b, (uint64_t)wide) + __reduce_add_sync(a, c) + __shfl_sync(a, b, c);
    doubles[a] = floor(wide / b) + fmin(wide / c, (double)clock64()) + (float)wide / a;
}
