/* The GPU's timer as CLOCK_MONOTONIC.
 *
 * Two words of struct map_clock are written once, before any probe runs. All that changes the time
 * later is one word, a straight line, so no reader can see half an update. Zeroes give the raw
 * timer. */
#pragma once

#include <stdatomic.h>

#include "abi/map.h"

enum clock_word {
    CLOCK_EPOCH,  /* the timer at the first calibration */
    CLOCK_OFFSET, /* CLOCK_MONOTONIC minus the timer, then */
    CLOCK_LINE,   /* what to add besides: an intercept above a slope, both signed */
    CLOCK_EXPIRY, /* from this time on the timer, a cached line may be out of date */
    CLOCK_WORDS,
};

/* These cover 200 days at 250 parts in a million, and slopes up to 1,950. */
enum {
    CLOCK_SLOPE_BITS = 24,
    CLOCK_SLOPE_SHIFT = 32,    /* the slope counts in 2^-32 */
    CLOCK_INTERCEPT_SHIFT = 3, /* the intercept in 8 ns */
    CLOCK_ELAPSED_SHIFT = 14,  /* time is coarsened so that its product with the slope fits */
};

static inline int64_t clock_line_at(uint64_t line, int64_t elapsed)
{
    int64_t slope = (int64_t)(line << (64 - CLOCK_SLOPE_BITS)) >> (64 - CLOCK_SLOPE_BITS);
    uint64_t intercept = (uint64_t)((int64_t)line >> CLOCK_SLOPE_BITS) << CLOCK_INTERCEPT_SHIFT;
    int64_t rise = (int64_t)((uint64_t)(elapsed >> CLOCK_ELAPSED_SHIFT) * (uint64_t)slope);

    return (int64_t)(intercept + (uint64_t)(rise >> (CLOCK_SLOPE_SHIFT - CLOCK_ELAPSED_SHIFT)));
}

/* What bpf_ktime_get_ns computes on the GPU. */
static inline uint64_t clock_convert(const struct map_clock *clock, uint64_t timer)
{
    const uint64_t *words = clock->words;

    return timer + words[CLOCK_OFFSET] +
           (uint64_t)clock_line_at(words[CLOCK_LINE], (int64_t)(timer - words[CLOCK_EPOCH]));
}

/* How good a GPU's clock has been, over all contexts on it. */
struct clock_quality {
    _Atomic uint64_t calibrations;  /* 0 if no probe asked for the time there */
    _Atomic uint64_t error_ns;      /* the largest bound that was ever in force */
    _Atomic uint64_t resolution_ns; /* the timer's step; 0 if unknown */
    _Atomic int64_t drift_ppb;      /* how much faster the GPU's timer runs, as last seen */
};

enum { CLOCK_MAX_GPUS = 64 };
