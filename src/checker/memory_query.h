/* What the driver says of an address. None of it may have the lock. */
#pragma once

#include "driver/api.h"
#include "race/completion.h"

struct memory_facts {
    bool is_known; /* to the driver. If not, the kind is pageable */
    enum race_memory_kind kind;
    uint64_t id;          /* never reused */
    uint64_t start, size; /* the size is 0 if the driver does not tell */
};

struct memory_facts memory_query(uint64_t address);

/* For a green context, its primary one. NULL if there is none. */
cu_context memory_current_context(void);

/* Whether a load by the host would succeed there. */
bool memory_is_readable(uint64_t address);
