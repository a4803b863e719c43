/* The pauses of a thread that polls what a GPU writes, which wakes nobody. */
#pragma once

#include <time.h>

#include "base/util.h"

/* From 10 us up to 1 ms, as *naps counts from 0. */
static inline void back_off(unsigned *naps)
{
    *naps = min_u64(*naps + 1, 100);
    nanosleep(&(struct timespec){.tv_nsec = *naps * 10000L}, NULL);
}
