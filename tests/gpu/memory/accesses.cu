/* Kernels whose every access is known. The ones named making_* are probed. */
#include <string>

#include "thread.cuh"

#define KIND(name) template <bool Predicting> INLINE void name(Thread<Predicting> &t)

/* Each width, at a slot of its own and off its start where it can be. */
#define EACH_LOAD(t, op, space, at)                                             \
    ACCESS(t, op ".u8 %0, [%5]", 0, space, READ, at(0) + 3, 1);                 \
    ACCESS(t, op ".s16 %0, [%5 + 6]", 6, space, READ, at(1) + 6, 2);            \
    ACCESS(t, op ".u32 %0, [%5 + -12]", -12, space, READ, at(2) + 4, 4);        \
    ACCESS(t, op ".v2.u32 {%0, %1}, [%5 + 40]", 40, space, READ, at(3) + 8, 8); \
    ACCESS(t, op ".v4.u32 {%0, %1, %2, %3}, [%5 + 64]", 64, space, READ, at(4), 16)
#define EACH_STORE(t, op, space, at)                                             \
    ACCESS(t, op ".u8 [%5], %6", 0, space, WRITE, at(0) + 3, 1);                 \
    ACCESS(t, op ".u16 [%5 + 6], %6", 6, space, WRITE, at(1) + 6, 2);            \
    ACCESS(t, op ".u32 [%5 + -12], %6", -12, space, WRITE, at(2) + 4, 4);        \
    ACCESS(t, op ".v2.u32 [%5 + 40], {%6, %7}", 40, space, WRITE, at(3) + 8, 8); \
    ACCESS(t, op ".v4.u32 [%5 + 64], {%6, %7, %8, %9}", 64, space, WRITE, at(4), 16)

KIND(fill_shared)
{
#pragma unroll 1
    for (unsigned slot = 0; slot < SLOTS; slot++)
        ACCESS_IF(1, t, "st.shared.v4.u32 [%5], {%6, %7, %8, %9}", 0, t.shared(slot), SHARED, WRITE,
                  t.shared(slot), 16);
    __syncthreads();
}

/* A neighbour's row, so that the compiler cannot pass on what this thread stored. */
KIND(read_shared)
{
    __syncthreads();
#pragma unroll 1
    for (unsigned slot = 0; slot < SLOTS; slot++)
        ACCESS_IF(1, t, "ld.shared.v4.u32 {%0, %1, %2, %3}, [%5]", 0, t.shared(slot, 1), SHARED,
                  READ, t.shared(slot, 1), 16);
}

template <bool Predicting> INLINE void fill_local(Thread<Predicting> &t, uint4 *row)
{
    t.local_base =
        Predicting ? t.buffers.outcomes[t.index].local_base : __cvta_generic_to_local(row);
#pragma unroll 1
    for (unsigned at = t.local_base + t.buffers.zero; at < t.local_base + ROW_BYTES;
         at += SLOT_BYTES)
        ACCESS_IF(1, t, "st.local.v4.u32 [%5], {%6, %7, %8, %9}", 0, at, LOCAL, WRITE, at, 16);
}

KIND(global)
{
    uint64_t uniform = (uint64_t)t.buffers.input + blockIdx.x * SLOT_BYTES;

    EACH_LOAD(t, "ld.global", GLOBAL, t.input);
    EACH_STORE(t, "st.global", GLOBAL, t.output);
    ACCESS(t, "ld.global.nc.u32 %0, [%5]", 0, GLOBAL, READ, t.input(5), 4);
    ACCESS(t, "ld.volatile.global.u32 %0, [%5]", 0, GLOBAL, READ, t.input(6), 4);
    ACCESS(t, "ld.acquire.gpu.u32 %0, [%5]", 0, GLOBAL, READ, t.input(7), 4);
    ACCESS(t, "ld.global.u32 %0, [%5 + 8]", 8, GLOBAL, READ, uniform + 8, 4);
    ACCESS(t, "st.release.gpu.global.u32 [%5], %6", 0, GLOBAL, WRITE, t.output(5), 4);
}

KIND(shared)
{
    auto neighbours = [&](unsigned slot) { return t.shared(slot, 33); };
    unsigned uniform = t.shared(0, blockDim.x - threadIdx.x) + blockIdx.x * SLOT_BYTES;

    fill_shared(t);
    EACH_STORE(t, "st.shared", SHARED, t.shared);
    __syncthreads();
    EACH_LOAD(t, "ld.shared", SHARED, neighbours);
    ACCESS(t, "ld.shared.u32 %0, [%5 + 4]", 4, SHARED, READ, uniform + 4, 4);
}

KIND(local)
{
    uint4 row[SLOTS];

    fill_local(t, row);
    auto written = [&](unsigned slot) { return t.local_base + (slot + t.index % 7) * SLOT_BYTES; };
    auto read = [&](unsigned slot) { return t.local_base + (slot + t.index % 5) * SLOT_BYTES; };

    EACH_STORE(t, "st.local", LOCAL, written);
    EACH_LOAD(t, "ld.local", LOCAL, read);
}

/* The lanes of a warp are in all three spaces at once. */
KIND(generic)
{
    uint4 row[SLOTS];

    fill_shared(t);
    fill_local(t, row);
    Space space = Space(GLOBAL + (t.index + t.buffers.zero) % 3);
    uint64_t at = space == GLOBAL ? t.output(0) : space == SHARED ? t.shared(0) : t.local_base;
    char *pointer = (char *)(space == GLOBAL   ? (void *)at
                             : space == SHARED ? __cvta_shared_to_generic(at)
                                               : __cvta_local_to_generic(at));

    ACCESS_IF(t.coin(), t, "st.u8 [%5 + 1], %6", 1, pointer + 1, space, WRITE, at + 1, 1);
    ACCESS_IF(t.coin(), t, "st.v4.u32 [%5 + 32], {%6, %7, %8, %9}", 32, pointer + 32, space, WRITE,
              at + 32, 16);
    __syncthreads();
    ACCESS_IF(t.coin(), t, "ld.u32 %0, [%5]", 0, pointer, space, READ, at, 4);
    ACCESS_IF(t.coin(), t, "ld.v2.u32 {%0, %1}, [%5 + -8]", -8, pointer + 40, space, READ, at + 40,
              8);
    ACCESS_IF(t.coin() && space != LOCAL, t, "atom.add.u32 %0, [%5], %6", 0, pointer + 64, space,
              ATOMIC, at + 64, 4);
}

KIND(atomics)
{
    ACCESS(t, "atom.global.add.u32 %0, [%5 + 4], %6", 4, GLOBAL, ATOMIC, t.output(0) + 4, 4);
    ACCESS(t, "atom.global.exch.b64 old, [%5], wide; mov.b64 {%0, %1}, old", 0, GLOBAL, ATOMIC,
           t.output(1), 8);
    ACCESS(t, "atom.global.cas.b32 %0, [%5], %8, %6", 0, GLOBAL, ATOMIC, t.output(2), 4);
    ACCESS(t, "atom.global.cas.b64 old, [%5], 7, wide; mov.b64 {%0, %1}, old", 0, GLOBAL, ATOMIC,
           t.output(3), 8);
    ACCESS(t, "atom.global.max.s32 %0, [%5], %6", 0, GLOBAL, ATOMIC, t.output(4), 4);
    ACCESS(t, "red.global.xor.b32 [%5 + -4], %6", -4, GLOBAL, ATOMIC, t.output(5), 4);
    ACCESS(t, "red.global.add.u64 [%5], wide", 0, GLOBAL, ATOMIC, t.output(6), 8);
    ACCESS(t, "red.global.add.f32 [%5], %6", 0, GLOBAL, ATOMIC, t.output(7), 4);
    ACCESS(t, "red.global.add.f64 [%5], wide", 0, GLOBAL, ATOMIC, t.output(8), 8);
    ACCESS(t, "red.global.add.v4.f32 [%5], {%6, %7, %8, %9}", 0, GLOBAL, ATOMIC, t.output(9), 16);
    fill_shared(t);
    ACCESS(t, "atom.shared.add.u32 %0, [%5 + 4], %6", 4, SHARED, ATOMIC, t.shared(0) + 4, 4);
    ACCESS(t, "atom.shared.cas.b32 %0, [%5], %8, %6", 0, SHARED, ATOMIC, t.shared(1), 4);
    ACCESS(t, "red.shared.or.b32 [%5], %6", 0, SHARED, ATOMIC, t.shared(2), 4);
    read_shared(t);
}

/* All lanes run it, and the first 8 for each matrix give the address of a row. */
#define MATRICES(t, text, access, count, address)                                     \
    do {                                                                              \
        uint4 words = (t).data();                                                     \
                                                                                      \
        (t).predict(threadIdx.x % 32 < 8 * (count), SHARED, access, address, 16);     \
        if constexpr (!Predicting)                                                    \
            asm volatile(text ";"                                                     \
                         : "+r"(words.x), "+r"(words.y), "+r"(words.z), "+r"(words.w) \
                         : "r"(address)                                               \
                         : "memory");                                                 \
        (t).take(words);                                                              \
    } while (0)

KIND(matrices)
{
    fill_shared(t);
    MATRICES(t, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%4]", READ, 1, t.shared(0, 5));
    MATRICES(t, "ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%4]", READ, 2,
             t.shared(1, 5));
    MATRICES(t, "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4]", READ, 4,
             t.shared(2, 5));
    MATRICES(t, "stmatrix.sync.aligned.m8n8.x2.shared.b16 [%4], {%0, %1}", WRITE, 2, t.shared(3));
    MATRICES(t, "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3}", WRITE, 4,
             t.shared(4));
    read_shared(t);
}

/* Of the slot's size bytes, those past the first `read` are filled with zeroes. */
#define COPY(t, text, slot, size, read)                                                          \
    do {                                                                                         \
        unsigned on = (t).coin(), bytes = read;                                                  \
                                                                                                 \
        (t).predict(on &&bytes, GLOBAL, READ, (t).input(slot), bytes);                           \
        (t).predict(on, SHARED, WRITE, (t).shared(slot), size);                                  \
        if constexpr (!Predicting)                                                               \
            asm volatile("{.reg .pred on, skip; setp.ne.u32 on, %0, 0; setp.eq.u32 skip, %3, 0;" \
                         "@on " text ";}" ::"r"(on),                                             \
                         "r"((t).shared(slot)), "l"((t).input(slot)), "r"(bytes)                 \
                         : "memory");                                                            \
    } while (0)

KIND(copies)
{
    fill_shared(t);
    COPY(t, "cp.async.ca.shared.global [%1], [%2], 4", 0, 4, 4);
    COPY(t, "cp.async.ca.shared.global [%1], [%2], 8", 1, 8, 8);
    COPY(t, "cp.async.cg.shared.global [%1], [%2], 16", 2, 16, 16);
    COPY(t, "cp.async.cg.shared.global [%1], [%2], 16, skip", 3, 16, 16 * t.coin());
    COPY(t, "cp.async.cg.shared.global [%1], [%2], 16, %3", 4, 16, t.noise() % 17);
    COPY(t, "cp.async.ca.shared.global [%1], [%2], 8, %3", 5, 8, t.noise() % 9);
    asm volatile("cp.async.wait_all;" ::: "memory");
    read_shared(t);
}

KIND(bulk)
{
    fill_shared(t);
    if (!Predicting && !threadIdx.x)
        asm volatile("fence.proxy.async;"
                     "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 64;"
                     "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(t.output(0)),
                     "r"(t.shared(0))
                     : "memory");
}

/* Lanes leave the loop one by one. */
KIND(divergent)
{
#pragma unroll 1
    for (unsigned slot = 0; slot < t.index % SLOTS; slot++) {
        if (t.coin())
            ACCESS_IF(1, t, "ld.global.u32 %0, [%5]", 0, t.input(slot), GLOBAL, READ, t.input(slot),
                      4);
        else
            ACCESS_IF(1, t, "st.global.u64 [%5], wide", 0, t.output(slot), GLOBAL, WRITE,
                      t.output(slot), 8);
    }
}

static __device__ __noinline__ unsigned exchange(uint64_t from, uint64_t to, unsigned word)
{
    unsigned loaded;

    asm volatile("ld.global.u32 %0, [%1]; st.global.u32 [%2], %3;"
                 : "=r"(loaded)
                 : "l"(from), "l"(to), "r"(word)
                 : "memory");
    return loaded;
}

KIND(callee)
{
    for (unsigned slot = 0; slot < 2; slot++) {
        unsigned on = t.coin(), word = t.noise();

        t.predict(on, GLOBAL, READ, t.input(slot), 4);
        t.predict(on, GLOBAL, WRITE, t.output(slot), 4, {word});
        if (!Predicting && on)
            t.take({exchange(t.input(slot), t.output(slot), word)});
    }
}

/* With its block's size: 100 leaves a partial warp. */
/* clang-format off */
#define KINDS(X) \
    X(global, 100) X(shared, 100) X(local, 100) X(generic, 100) X(atomics, 100) X(matrices, 96) \
    X(copies, 100) X(bulk, 100) X(divergent, 100) X(callee, 100)
/* clang-format on */

#define DEFINE_KERNEL(name, kind, predicting)  \
    KERNEL name(Buffers buffers)               \
    {                                          \
        Thread<predicting> thread = {buffers}; \
                                               \
        kind(thread);                          \
        thread.finish();                       \
    }
#define DEFINE_KERNELS(kind, block) \
    DEFINE_KERNEL(making_##kind, kind, false) DEFINE_KERNEL(predicting_##kind, kind, true)
KINDS(DEFINE_KERNELS)

static void print_ledger(const char *kernel, const ledger &ledger)
{
    for (int space = 0; space < LEDGER_SPACES; space++) {
        for (int access = 0; access < LEDGER_ACCESSES; access++) {
            const sums &sums = ledger.of[space][access];
            std::string row = std::string(kernel) + ":" + std::to_string(space) + ":" +
                              std::to_string(access) + ":";

            if (!sums.lanes)
                continue;
            print_expected((row + "lanes").c_str(), sums.lanes);
            print_expected((row + "bytes").c_str(), sums.bytes);
            print_expected((row + "addresses").c_str(), sums.addresses);
            print_expected((row + "values").c_str(), sums.values);
        }
    }
}

static void run_kind(const char *name, void (*making)(Buffers), void (*predicting)(Buffers),
                     unsigned block)
{
    enum { THREADS = BLOCKS * MAX_BLOCK };
    Words input(THREADS * ROW_BYTES / 4), output(THREADS * ROW_BYTES / 4);
    Buffers buffers = {(char *)input.device, (char *)output.device};
    std::vector<Outcome> outcomes(BLOCKS * block);
    ledger expected;

    CHECK(cudaMalloc(&buffers.outcomes, THREADS * sizeof(Outcome)));
    CHECK(cudaMalloc(&buffers.expected, sizeof expected));
    CHECK(cudaMemset(buffers.expected, 0, sizeof expected));
    making<<<BLOCKS, block, SHARED_BYTES>>>(buffers);
    predicting<<<BLOCKS, block, SHARED_BYTES>>>(buffers);
    CHECK(cudaMemcpy(&expected, buffers.expected, sizeof expected, cudaMemcpyDefault));
    CHECK(cudaMemcpy(outcomes.data(), buffers.outcomes, outcomes.size() * sizeof(Outcome),
                     cudaMemcpyDefault));
    print_ledger(name, expected);
    /* A probe may move the stack. */
    for (Outcome &outcome : outcomes)
        outcome.local_base = 0;
    print_digest(outcomes.data(), outcomes.size() * sizeof(Outcome));
}

SCENARIO(each_kind)
{
#define RUN_KIND(kind, block) run_kind("making_" #kind, making_##kind, predicting_##kind, block);
    KINDS(RUN_KIND)
}

#include "ptx_kinds.cuh"
