/* Work for a probe that needs more registers than most kernels have, and local memory. It checks
 * itself. */
#pragma once

#include <warpbee/probe.h>

enum { LIVE_VALUES = 32, TABLE_SIZE = 8 };

__u64 miscomputed;

/* Returns seed + index. An array that lanes index differently cannot live in registers. */
static __noinline __u64 pass_through_table(__u64 seed, __u64 index)
{
    volatile __u64 table[TABLE_SIZE];

#pragma unroll
    for (int i = 0; i < TABLE_SIZE; i++)
        table[i] = seed + i;
    return table[index % TABLE_SIZE];
}

static __always_inline void work(void)
{
    volatile __u64 live[LIVE_VALUES];
    __u64 x, y, z;

    bpf_get_thread_idx(&x, &y, &z);
    __u64 seed = (x + (y << 10) + 1) * 0x9e3779b97f4a7c15, value = seed;
#pragma unroll
    for (int i = 0; i < LIVE_VALUES; i++)
        live[i] = value = 3 * value + 1;

    __u64 errors = pass_through_table(seed, x) ^ (seed + x % TABLE_SIZE);
#pragma unroll
    for (int i = LIVE_VALUES - 1; i > 0; i--) {
        errors |= live[i] ^ (3 * live[i - 1] + 1);
        /* Or clang 19 does all the loads first, and runs out of stack. */
        __asm__ volatile("" : "+r"(errors));
    }
    if (errors || live[0] != 3 * seed + 1)
        __sync_fetch_and_add(&miscomputed, 1);
}
