/* A straight line through measurements of the GPU's timer against CLOCK_MONOTONIC. Needs no GPU. */
#pragma once

#include "abi/clock.h"

/* When the timer read this, CLOCK_MONOTONIC was within error_ns of timer + offset. */
struct clock_sample {
    uint64_t timer, offset;
    uint64_t error_ns;
};

enum { CLOCK_HISTORY = 8 };

/* Starts zeroed. */
struct clock_fit {
    struct clock_sample history[CLOCK_HISTORY]; /* the newest first */
    unsigned count;
    double slope, slope_error; /* of the offset */
    struct map_clock published;
};

void clock_fit_add(struct clock_fit *fit, struct clock_sample sample);

/* The rest need a sample. This one sets all of the published clock, before anybody reads it. */
void clock_fit_restart(struct clock_fit *fit);

/* Brings the published line up to date. If that would set the
 * time back, it runs slowly instead, and must be steered again by the time that is returned. */
uint64_t clock_fit_steer(struct clock_fit *fit, uint64_t now_ns);

/* How far the published clock can be off now, if the drift has stayed about the same. */
uint64_t clock_fit_error(const struct clock_fit *fit, uint64_t now_ns);

/* How far it can have been off when the sample was taken. */
uint64_t clock_fit_miss(const struct clock_fit *fit, struct clock_sample sample);

/* When the next sample is wanted: soon while the drift is little known. */
uint64_t clock_fit_next_sample(const struct clock_fit *fit);
