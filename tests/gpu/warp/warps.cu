/* Kernels on which the helpers over a warp, its state and each class of site have known answers. */
#include <algorithm>
#include <set>

#include "runtime.cuh"

enum { LANES = 32, BLOCKS = 3, THREADS = 80, WORDS = 4096 };

/* Lane 0 is among those that some warps lack. */
static __host__ __device__ bool takes_part(unsigned thread)
{
    return scramble(scramble(thread)) >> 30;
}

static __host__ __device__ unsigned place_of(unsigned thread)
{
    return thread % THREADS * (1 + thread / THREADS * 5) + thread / THREADS * 1024;
}

KERNEL scatter(unsigned *words)
{
    unsigned thread = global_index();

    if (takes_part(thread))
        words[place_of(thread)] = scramble(thread) | 0x11;
}

struct Totals {
    uint64_t warps, ballots, sums, least, most, ands, ors, xors, sectors;

    void add_warp(unsigned first, unsigned end)
    {
        unsigned low = ~0u, high = 0, all = ~0u, any = 0, odd = 0;
        std::set<unsigned> touched;

        for (unsigned thread = first; thread < end; thread++) {
            unsigned value = scramble(thread) | 0x11;

            if (!takes_part(thread))
                continue;
            ballots += uint64_t{value >> 1 & 1} << (thread - first);
            sums += value;
            low = std::min(low, value), high = std::max(high, value);
            all &= value, any |= value, odd ^= value;
            touched.insert(place_of(thread) / 8);
        }
        REQUIRE(!touched.empty());
        warps++, least += low, most += high, ands += all, ors += any, xors += odd;
        sectors += touched.size();
    }
};

SCENARIO(helpers)
{
    Words words(WORDS);
    Totals totals = {};

    LAUNCH(scatter, BLOCKS, THREADS, words.device);
    for (unsigned block = 0; block < BLOCKS * THREADS; block += THREADS)
        for (unsigned warp = 0; warp < THREADS; warp += LANES)
            totals.add_warp(block + warp, block + std::min<unsigned>(warp + LANES, THREADS));
    print_expected("warps", totals.warps);
    print_expected("ballots", totals.ballots);
    print_expected("sums", totals.sums);
    print_expected("least", totals.least);
    print_expected("most", totals.most);
    print_expected("ands", totals.ands);
    print_expected("ors", totals.ors);
    print_expected("xors", totals.xors);
    print_expected("sectors", totals.sectors);
}

/* Lane n writes and reads element n / sharing * stride. */
template <class T> __global__ void banked(T *out, unsigned sharing, unsigned stride)
{
    __shared__ T table[WORDS / 4];
    T *own = &table[threadIdx.x / sharing * stride];

    *own = out[threadIdx.x / sharing];
    __syncthreads();
    out[threadIdx.x] = *own;
}

template <class T>
static void use_banks(Words &words, unsigned sharing, unsigned stride, int reading, int writing)
{
    banked<<<1, LANES>>>((T *)words.device, sharing, stride);
    CHECK(cudaGetLastError());
    print_expected("read_conflicts", reading);
    print_expected("write_conflicts", writing);
}

SCENARIO(banks)
{
    Words words(WORDS);

    use_banks<unsigned>(words, 1, 1, 0, 0);
    use_banks<unsigned>(words, 1, 32, 31, 31);
    use_banks<unsigned>(words, 8, 32, 3, 3);
    use_banks<uint2>(words, 1, 1, 0, 0);
    use_banks<uint2>(words, 1, 2, 2, 2);
    use_banks<uint2>(words, 2, 16, 15, 14);
    use_banks<uint4>(words, 1, 1, 0, 0);
    use_banks<uint4>(words, 1, 8, 28, 28);
    use_banks<uint4>(words, 8, 8, 2, 0);
}

KERNEL meet(unsigned *words, unsigned rounds)
{
    unsigned value = global_index();

    for (unsigned round = 0; round < rounds; round++) {
        value = scramble(value);
        __syncthreads();
    }
    if (value % 1024 == 0)
        atomicAdd(words, value);
}

/* Far more warps than fit at once, of launches that overlap, so that every slot is reused. */
SCENARIO(state)
{
    enum { STREAMS = 3, LAUNCHES = 12, BLOCK_WARPS = 4 };
    Words words(1);
    cudaStream_t streams[STREAMS];

    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    for (unsigned launch = 0; launch < LAUNCHES; launch++) {
        unsigned blocks = launch % 4 ? 100 : 6000, rounds = 5 + 17 * launch;

        LAUNCH_ON(streams[launch % STREAMS], meet, blocks, BLOCK_WARPS * LANES, words.device,
                  rounds);
        print_expected("finished", blocks * BLOCK_WARPS);
        print_expected("passages", blocks * BLOCK_WARPS * rounds);
    }
}

KERNEL with_atomics(unsigned *words)
{
    if (takes_part(global_index()))
        atomicExch(&words[threadIdx.x * 2], 7);
}

KERNEL with_mma(unsigned *words, unsigned rounds)
{
    unsigned a = words[threadIdx.x] & 0x33ff33ff, low = 0, high = 0;

    for (unsigned round = 0; round < rounds; round++)
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %2}, {%2}, "
                     "{%0, %1};"
                     : "+r"(low), "+r"(high)
                     : "r"(a));
    words[THREADS + global_index()] = low ^ high;
}

KERNEL with_bulk(unsigned *words)
{
    __shared__ alignas(128) unsigned tile[LANES];

    tile[threadIdx.x] = global_index();
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 5)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128;\n"
                     "cp.async.bulk.commit_group;\n"
                     "cp.async.bulk.wait_group 0;" ::"l"(words + blockIdx.x * LANES),
                     "r"((unsigned)__cvta_generic_to_shared(tile))
                     : "memory");
}

/* Its only branch is the loop's, which thread n takes n times. */
KERNEL with_branch(unsigned *words)
{
    unsigned value = threadIdx.x, left = threadIdx.x;

    asm volatile("{ .reg .pred again;\n"
                 "round: .pragma \"nounroll\";\n"
                 "mad.lo.u32 %0, %0, %0, 3;\n"
                 "setp.ne.u32 again, %1, 0;\n"
                 "sub.u32 %1, %1, 1;\n"
                 "@again bra round; }"
                 : "+r"(value), "+r"(left));
    words[global_index()] = value;
}

static void expect_both_sides(uint64_t lanes)
{
    print_expected("before", lanes);
    print_expected("after", lanes);
}

SCENARIO(barrier)
{
    Words words(1);

    LAUNCH(meet, BLOCKS, THREADS, words.device, 7);
    expect_both_sides(BLOCKS * THREADS * 7);
}

SCENARIO(atomic)
{
    Words words(WORDS);

    LAUNCH(with_atomics, BLOCKS, THREADS, words.device);
    for (unsigned thread = 0; thread < BLOCKS * THREADS; thread++)
        if (takes_part(thread))
            expect_both_sides(1);
}

SCENARIO(mma)
{
    Words words(WORDS);

    LAUNCH(with_mma, BLOCKS, 2 * LANES, words.device, 11);
    expect_both_sides(BLOCKS * 2 * LANES * 11);
}

SCENARIO(bulk)
{
    Words words(WORDS);

    LAUNCH(with_bulk, BLOCKS, LANES, words.device);
    expect_both_sides(BLOCKS);
}

SCENARIO(branch)
{
    Words words(WORDS);
    uint64_t taken = BLOCKS * THREADS * (THREADS - 1) / 2;

    LAUNCH(with_branch, BLOCKS, THREADS, words.device);
    print_expected("before", taken + BLOCKS * THREADS);
    print_expected("taken", taken);
    print_expected("after", BLOCKS * THREADS);
}

SCENARIO(memcapture)
{
    Words words(WORDS);

    LAUNCH(scatter, BLOCKS, THREADS, words.device);
    for (unsigned thread = 0; thread < BLOCKS * THREADS; thread++)
        if (takes_part(thread))
            print_expected("global_stores", 1);
}
