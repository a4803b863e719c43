/* What the handlers of allocations and frees share. */
#pragma once

#include "checker/allocation_table.h"
#include "checker/call.h"

static inline uint64_t call_result_word(const struct checked_call *call, unsigned index)
{
    return *(const uint64_t *)call_pointer(call, index);
}

/* Records what the call has allocated, with a note of the place. Must not have the lock. */
void memory_record(const struct checked_call *call, struct allocation made);

/* For memory that the host can reach and that is not watched. */
void memory_report_unwatched(const char *what);
