/* What the program has said of each page of served memory. It changes nothing, but can be asked
 * for. Nothing here may have the lock. */
#pragma once

#include <stdbool.h>

#include "checker/memory_api.h"

/* Zeroed, nothing has been said. */
struct page_advice {
    struct cu_location preferred, prefetched;
    uint64_t accessed_by; /* a bit for each GPU, and the last for the host */
    bool is_read_mostly;
};

/* From a call's argument: a CUmemLocation, or in the first version of the call a device. */
struct cu_location location_of_word(uint64_t word, bool is_device);

/* These answer as the driver would; the range must lie in one served allocation. */
cu_result advice_check_range(uint64_t start, uint64_t size);
cu_result advice_note_prefetch(uint64_t start, uint64_t size, struct cu_location location);
