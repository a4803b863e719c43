/* A driver call on its way through the checker. Every argument is an integer or a pointer and is
 * passed on as a whole word, so the upper half of a 32-bit one is arbitrary. */
#pragma once

#include "driver/api.h"

enum { CALL_WORDS = 16 };

/* Bits of a row's variant. Those from CALL_OWN_VARIANT on mean what its handler says. */
enum { CALL_PER_THREAD = 1, CALL_OWN_VARIANT = 2 };

struct checked_call {
    const char *name; /* the symbol */
    unsigned variant;
    uint64_t args[CALL_WORDS];
    void *real;
};

/* Runs without a lock, on a thread that is inside the checker and has its struct host_thread.
 * errno is kept for it. */
typedef cu_result call_handler(struct checked_call *call);

/* Makes the call, through the agent's hook if it has one, with args as they are now. */
cu_result call_proceed(const struct checked_call *call);

/* A call of another function, as the application would make it. CUDA_NOT_SUPPORTED results if the
 * driver lacks it. The name must be in a row. */
struct checked_call call_named(const char *symbol);

static inline void *call_pointer(const struct checked_call *call, unsigned index)
{
    return (void *)(uintptr_t)call->args[index];
}

static inline uint32_t call_u32(const struct checked_call *call, unsigned index)
{
    return (uint32_t)call->args[index];
}
