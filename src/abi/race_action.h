/* What a step of the race checker does. */
#pragma once

enum action {
    ACTION_UNKNOWN,
    ACTION_HOST,
    ACTION_HOST_FUNCTION,
    ACTION_KERNEL,
    ACTION_COPY,
    ACTION_MEMSET, /* and a stream's write of a value */
    ACTION_ALLOCATE,
    ACTION_FREE,
};

enum { ACTIONS = ACTION_FREE + 1 };
