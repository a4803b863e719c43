/* What the checker needs of cuda.h for launches, beyond driver/api.h. tests/race_footprints holds
 * it against the toolkit's. */
#pragma once

#include "driver/api.h"

/* X(our name, cuda.h's name, value) */
#define LAUNCH_CONSTANTS(X)                                                            \
    X(CUDA_EXTRA_BUFFER, CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1)                     \
    X(CUDA_EXTRA_BYTES, CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2)                         \
    X(CUDA_LAUNCH_TRIGGER_EVENT, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT, 7)            \
    X(CUDA_LAUNCH_START_EVENT, CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT, 12)        \
    X(CUDA_NO_SYNC_BEFORE, CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_PRE_LAUNCH_SYNC, 1) \
    X(CUDA_NO_SYNC_AFTER, CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC, 2)

#define LAUNCH_CONSTANT(name, theirs, value) name = (value),
enum { LAUNCH_CONSTANTS(LAUNCH_CONSTANT) };
#undef LAUNCH_CONSTANT

struct cu_launch_attribute {
    unsigned id, padding;
    union {
        cu_event event;
        char bytes[64];
    };
};

/* What cuLaunchKernelEx takes. */
struct cu_whole_launch_config {
    struct cu_launch_config shape;
    const struct cu_launch_attribute *attributes;
    unsigned attribute_count;
};
