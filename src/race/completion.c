#include "race/completion.h"

#define COMPLETE ((struct race_completion){RACE_GUARANTEED, RACE_GUARANTEED})
#define MAYBE_COMPLETE ((struct race_completion){RACE_UNGUARANTEED, RACE_UNGUARANTEED})

static bool is_page_locked(enum race_memory_kind kind)
{
    return kind == RACE_PINNED || kind == RACE_REGISTERED;
}

static bool is_host(enum race_memory_kind kind)
{
    return is_page_locked(kind) || kind == RACE_PAGEABLE;
}

struct race_completion race_copy_completion(enum race_memory_kind to, enum race_memory_kind from,
                                            bool asynchronous)
{
    if (is_host(to) && is_host(from))
        return COMPLETE;
    if (asynchronous)
        return to == RACE_PAGEABLE || from == RACE_PAGEABLE ? MAYBE_COMPLETE : RACE_ASYNCHRONOUS;
    if (is_host(to) || is_page_locked(from))
        return COMPLETE;

    /* CUDA 11 promised that a copy with managed memory completes; later manuals are silent. */
    struct race_completion completion =
        to == RACE_MANAGED || from == RACE_MANAGED ? MAYBE_COMPLETE : RACE_ASYNCHRONOUS;

    /* The stream is synchronised before the source is staged. */
    if (from == RACE_PAGEABLE)
        completion.earlier = RACE_GUARANTEED;
    return completion;
}

struct race_completion race_memset_completion(enum race_memory_kind to, bool asynchronous)
{
    return !asynchronous && is_page_locked(to) ? COMPLETE : RACE_ASYNCHRONOUS;
}
