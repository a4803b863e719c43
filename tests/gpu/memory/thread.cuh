/* Each kind of access is written once and compiled twice: into a kernel that makes the accesses,
 * and into one that only enters them in a ledger. */
#pragma once

#include "ledger.h"
#include "runtime.cuh"

enum Space { GLOBAL = 1, SHARED, LOCAL, GENERIC };
enum Access { READ = 1, WRITE, ATOMIC };

enum { BLOCKS = 3, MAX_BLOCK = 128, SLOT_BYTES = 16, SLOTS = 12 };
enum { ROW_BYTES = SLOTS * SLOT_BYTES, SHARED_BYTES = MAX_BLOCK * ROW_BYTES };

/* What a thread leaves behind. The predicting kernel reads it, to know what was stored here. */
struct alignas(8) Outcome {
    unsigned sum, local_base;
};

struct Buffers {
    char *input, *output; /* a row of slots for each thread */
    Outcome *outcomes;
    ledger *expected;
    unsigned zero; /* which the compiler cannot know */
};

#define INLINE __device__ __forceinline__

template <bool Predicting> struct Thread {
    Buffers buffers;
    unsigned index = global_index(), steps = 0, sum = 0, local_base = 0;

    INLINE unsigned noise()
    {
        return scramble(scramble(index * 64 + steps++) + buffers.zero);
    }

    /* True in three lanes of four. */
    INLINE unsigned coin()
    {
        return noise() >> 30 != 0;
    }

    INLINE uint4 data()
    {
        unsigned x = noise(), y = noise();

        return {x, y, scramble(x), scramble(y)};
    }

    INLINE void take(uint4 loaded)
    {
        sum = scramble(sum + loaded.x) ^ loaded.y ^ loaded.z * 3 ^ loaded.w * 5;
    }

    INLINE uint64_t input(unsigned slot) const
    {
        return (uint64_t)buffers.input + index * ROW_BYTES + slot * SLOT_BYTES;
    }

    INLINE uint64_t output(unsigned slot) const
    {
        return (uint64_t)buffers.output + index * ROW_BYTES + slot * SLOT_BYTES;
    }

    INLINE unsigned shared(unsigned slot, unsigned threads_on = 0) const
    {
        extern __shared__ uint4 rows[];

        return __cvta_generic_to_shared(rows) +
               (threadIdx.x + threads_on) % blockDim.x * ROW_BYTES + slot * SLOT_BYTES;
    }

    INLINE void predict(unsigned on, Space space, Access access, uint64_t address, unsigned size,
                        uint4 value = {})
    {
        if (!Predicting || !on)
            return;
        sums *sums = &buffers.expected->of[space][access];
        uint64_t low = (uint64_t)value.y << 32 | value.x, high = (uint64_t)value.w << 32 | value.z;

        low = size < 8 ? low & ((1ull << 8 * size) - 1) : low;
        high = size < 16 ? 0 : high;
        atomicAdd(&sums->lanes, 1);
        atomicAdd(&sums->bytes, size);
        atomicAdd(&sums->addresses, LEDGER_MIX(address));
        atomicAdd(&sums->values, LEDGER_MIX(low) + 3 * LEDGER_MIX(high));
    }

    INLINE void finish()
    {
        Outcome *outcome = &buffers.outcomes[index];

        if constexpr (Predicting)
            predict(1, GLOBAL, WRITE, (uint64_t)outcome, sizeof *outcome,
                    {outcome->sum, outcome->local_base});
        else
            asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(outcome), "r"(sum),
                         "r"(local_base)
                         : "memory");
    }
};

/* An access whose instruction has these operands: %0 to %3 for what it loads, %4 for its predicate,
 * %5 for its address less the offset in its text, and %6 to %9 for what it stores. */
#define ACCESS_IF(on, thread, text, offset, operand, space, access, address, size)          \
    do {                                                                                    \
        unsigned enabled = on;                                                              \
        uint4 loaded = {}, stored = (access) == READ ? uint4{} : (thread).data();           \
                                                                                            \
        if constexpr (Predicting)                                                           \
            (thread).predict(enabled, space, access, address, size, stored);                \
        else                                                                                \
            asm volatile("{.reg .pred on; .reg .b64 wide, old; setp.ne.u32 on, %4, 0;"      \
                         "mov.b64 wide, {%6, %7}; mov.b64 old, 0; @on " text ";}"           \
                         : "+r"(loaded.x), "+r"(loaded.y), "+r"(loaded.z), "+r"(loaded.w)   \
                         : "r"(enabled), "l"((int64_t)(operand) - (offset)), "r"(stored.x), \
                           "r"(stored.y), "r"(stored.z), "r"(stored.w)                      \
                         : "memory");                                                       \
        (thread).take(loaded);                                                              \
    } while (0)

#define ACCESS(thread, text, offset, space, access, address, size) \
    ACCESS_IF((thread).coin(), thread, text, offset, address, space, access, address, size)
