/* The GPU's timer as CLOCK_MONOTONIC.
 *
 * The offset is written once, before any probe runs. All that changes the time later is one word,
 * a straight line, so no reader can see half an update. Zeroes give the raw timer. */
#pragma once

#include <stdatomic.h>

#include "abi/map.h"

enum clock_word {
    CLOCK_OFFSET, /* CLOCK_MONOTONIC minus the timer, at the first calibration */
    CLOCK_LINE,   /* what to add besides: an intercept, whose low bits are also a signed slope */
    CLOCK_EXPIRY, /* from this time on the timer, a cached line may be out of date */
    CLOCK_WORDS,
};

/* The line wraps, and is good to 8 ns while it stays within 73 minutes: 200 days at 250 parts in a
 * million. A slope counts in 2^-32, up to 1,950 parts in a million. */
enum { CLOCK_SLOPE_BITS = 24, CLOCK_TIMER_SHIFT = 11, CLOCK_LINE_SHIFT = 32 - CLOCK_TIMER_SHIFT };

static inline uint64_t clock_rise(uint64_t line, uint64_t timer)
{
    int32_t slope = (int32_t)(uint32_t)(line << (32 - CLOCK_SLOPE_BITS)) >> (32 - CLOCK_SLOPE_BITS);

    return (timer >> CLOCK_TIMER_SHIFT) * (uint64_t)(int64_t)slope;
}

/* What bpf_ktime_get_ns computes on the GPU. */
static inline uint64_t clock_convert(const struct map_clock *clock, uint64_t timer)
{
    uint64_t line = clock->words[CLOCK_LINE];

    return timer + clock->words[CLOCK_OFFSET] +
           (uint64_t)((int64_t)(line + clock_rise(line, timer)) >> CLOCK_LINE_SHIFT);
}

/* How good a GPU's clock has been, over all contexts on it. */
struct clock_quality {
    _Atomic uint64_t calibrations;  /* 0 if no probe asked for the time there */
    _Atomic uint64_t error_ns;      /* the largest bound that was ever in force */
    _Atomic uint64_t resolution_ns; /* the timer's step; 0 if unknown */
    _Atomic int64_t drift_ppb;      /* how much faster the GPU's timer runs, as last seen */
};

enum { CLOCK_MAX_GPUS = 64 };
