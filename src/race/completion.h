/* What CUDA promises to have finished when a copy or a memset returns. */
#pragma once

#include "race/streams.h"

enum race_memory_kind {
    RACE_DEVICE,
    RACE_DEVICE_VARIABLE,
    RACE_MANAGED,
    RACE_PINNED,
    RACE_REGISTERED,
    RACE_PAGEABLE,
};

/* `asynchronous` is whether the call's name ends in Async. */
struct race_completion race_copy_completion(enum race_memory_kind to, enum race_memory_kind from,
                                            bool asynchronous);
struct race_completion race_memset_completion(enum race_memory_kind to, bool asynchronous);
