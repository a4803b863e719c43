/* A launch as probes see it, for the back ends that run on the CPU. */
#pragma once

#include <stdint.h>

enum { WARP_LANES = 32, MAX_BLOCK_THREADS = 1024, MAX_WARP_SLOTS = 64 };

struct kernel_arg {
    uint32_t offset, size; /* within the parameter bytes */
};

struct launch {
    uint32_t grid[3], block[3];
    uint32_t kernel_id;
    const uint8_t *parameters;
    const struct kernel_arg *args;
    uint32_t arg_count;
    uint64_t pid_tgid;
};

/* One warp of a launch. Threads fill warps in x, y, z order. */
struct warp {
    const struct launch *launch;
    uint32_t block[3];
    uint32_t index; /* within the block; also stands for the hardware slot */
    uint32_t lanes; /* those that exist */
    uint32_t sm;
    uint64_t time;
};

static inline uint32_t warp_thread_index(const struct warp *warp, unsigned lane, unsigned axis)
{
    const uint32_t *size = warp->launch->block;
    uint32_t linear = warp->index * WARP_LANES + lane;

    for (unsigned i = 0; i < axis; i++)
        linear /= size[i];
    return linear % size[axis];
}
