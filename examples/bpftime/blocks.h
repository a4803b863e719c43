/* What the probe tells its loader. */
#pragma once

#include <linux/types.h>

enum { MAX_SMS = 256 };

struct block_start {
    __u64 time_ns;
    __u32 block, sm;
};
