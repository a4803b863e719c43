/* Managed memory is served from pinned memory, whose pages can be protected. To the program it
 * answers as managed memory would. */
#pragma once

#include "checker/allocation_table.h"

/* Says that served memory exists from now on. Until then no query needs the lock. */
void managed_begin_serving(void);

/* The served allocation that holds the address. Must not have the lock. */
bool managed_find(uint64_t address, struct race_region *out);

/* Reports managed memory that stays the driver's as unchecked. */
void managed_report_real(void);
