/* What the probes for hash maps share. Their kernels take the number of the launch. */
#pragma once

#include <warpbee/probe.h>

enum { NO_ENTRY = -2, TOO_BIG = -7, EXISTS = -17 };

#define COUNT(counter) __sync_fetch_and_add(&(counter), 1)

static __always_inline __u32 thread_number(void)
{
    __u64 block, size, thread, y, z;

    bpf_get_block_idx(&block, &y, &z);
    bpf_get_block_dim(&size, &y, &z);
    bpf_get_thread_idx(&thread, &y, &z);
    return block * size + thread;
}

static __always_inline __u32 launch_number(void)
{
    return bpf_get_kernel_arg(0, 0);
}

/* One of so many keys, such that lanes of a warp collide with each other and with other warps. */
static __always_inline __u32 colliding_key(__u32 thread, __u32 keys)
{
    return (thread / 3 * 2654435761u >> 8) % keys;
}
