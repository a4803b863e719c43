#include "host/clock_fit.h"

#include <string.h>

#include "base/util.h"
#include "driver/clock.h"

#define PPM 1e-6
#define MAX_DRIFT (600 * PPM) /* two crystals, and NTP's fastest slew */
#define WANDER (2 * PPM)      /* how much the drift may change between samples */
#define MAX_SLOWING (1000 * PPM)

#define MIN_PERIOD_NS (5 * NS_PER_MS)
#define MAX_PERIOD_NS (200 * NS_PER_MS)

/* A smaller step back is lost in the error. A larger one than the limit is a timer that was set. */
enum { NOTICEABLE_NS = 250, SLOWING_LIMIT_NS = 10000000 };

static double magnitude(double value)
{
    return value < 0 ? -value : value;
}

static double difference(uint64_t a, uint64_t b)
{
    return (double)(int64_t)(a - b);
}

static uint64_t offset_at(const struct clock_fit *fit, uint64_t timer)
{
    const struct clock_sample *last = &fit->history[0];

    return last->offset + (uint64_t)(int64_t)(difference(timer, last->timer) * fit->slope);
}

static double error_at(const struct clock_fit *fit, uint64_t timer)
{
    const struct clock_sample *last = &fit->history[0];

    return (double)last->error_ns +
           magnitude(difference(timer, last->timer)) * (fit->slope_error + WANDER);
}

static uint64_t timer_at(const struct clock_fit *fit, uint64_t now_ns)
{
    return now_ns - offset_at(fit, now_ns - fit->history[0].offset);
}

/* How far the published clock is ahead of an offset. */
static double lead_over(const struct clock_fit *fit, uint64_t timer, uint64_t offset)
{
    return difference(clock_convert(&fit->published, timer), timer + offset);
}

/* From the earlier sample that pins it down best. */
static void estimate_slope(struct clock_fit *fit)
{
    const struct clock_sample *last = &fit->history[0];

    fit->slope_error = MAX_DRIFT + magnitude(fit->slope);
    for (unsigned i = 1; i < fit->count; i++) {
        const struct clock_sample *anchor = &fit->history[i];
        double span = difference(last->timer, anchor->timer);
        double rise = difference(last->offset, anchor->offset);
        double doubt = (double)(last->error_ns + anchor->error_ns);

        if (magnitude(rise) > span * MAX_DRIFT + doubt) {
            fit->count = i; /* one of the clocks was set in between */
        } else if (doubt < span * fit->slope_error && doubt < span * MAX_DRIFT / 2) {
            fit->slope = rise / span;
            fit->slope_error = doubt / span;
        }
    }
}

void clock_fit_add(struct clock_fit *fit, struct clock_sample sample)
{
    if (fit->count) {
        double miss = magnitude(difference(sample.offset, offset_at(fit, sample.timer)));
        double error = error_at(fit, sample.timer);

        if (miss > error + (double)sample.error_ns)
            fit->count = 1; /* the drift has changed */
        else if ((double)sample.error_ns > 2 * error)
            return;
    }
    memmove(fit->history + 1, fit->history, (CLOCK_HISTORY - 1) * sizeof sample);
    fit->history[0] = sample;
    fit->count += fit->count < CLOCK_HISTORY;
    estimate_slope(fit);
}

static void publish(struct clock_fit *fit, uint64_t timer, uint64_t offset, double slope)
{
    uint64_t *words = fit->published.words;
    uint64_t slope_mask = (UINT64_C(1) << CLOCK_SLOPE_BITS) - 1;
    uint64_t slope_bits = (uint64_t)(int64_t)(slope * 0x1p32) & slope_mask;
    uint64_t intercept =
        ((offset - words[CLOCK_OFFSET]) << CLOCK_LINE_SHIFT) - clock_rise(slope_bits, timer);

    words[CLOCK_LINE] = (intercept & ~slope_mask) | slope_bits;
    words[CLOCK_EXPIRY] = timer + 2 * MAX_PERIOD_NS;
}

void clock_fit_restart(struct clock_fit *fit)
{
    const struct clock_sample *last = &fit->history[0];

    fit->published.words[CLOCK_OFFSET] = last->offset;
    publish(fit, last->timer, last->offset, fit->slope);
}

uint64_t clock_fit_steer(struct clock_fit *fit, uint64_t now_ns)
{
    uint64_t timer = timer_at(fit, now_ns), offset = offset_at(fit, timer);
    double lead = lead_over(fit, timer, offset);

    if (lead <= NOTICEABLE_NS || lead > SLOWING_LIMIT_NS) {
        publish(fit, timer, offset, fit->slope);
        return UINT64_MAX;
    }
    uint64_t duration = max_u64(MAX_PERIOD_NS, (uint64_t)(lead / MAX_SLOWING));

    publish(fit, timer, offset + (uint64_t)lead, fit->slope - lead / (double)duration);
    return now_ns + duration;
}

uint64_t clock_fit_error(const struct clock_fit *fit, uint64_t now_ns)
{
    uint64_t timer = timer_at(fit, now_ns);

    return (uint64_t)(error_at(fit, timer) +
                      magnitude(lead_over(fit, timer, offset_at(fit, timer))));
}

uint64_t clock_fit_miss(const struct clock_fit *fit, struct clock_sample sample)
{
    uint64_t lead = (uint64_t)magnitude(lead_over(fit, sample.timer, sample.offset));
    uint64_t expected = clock_fit_error(fit, sample.timer + sample.offset);

    /* A poor sample that agrees with the fit says nothing against it. */
    if (lead <= expected + sample.error_ns && sample.error_ns > expected)
        return expected;
    return lead + sample.error_ns;
}

uint64_t clock_fit_next_sample(const struct clock_fit *fit)
{
    const struct clock_sample *last = &fit->history[0];
    uint64_t span = last->timer - fit->history[fit->count - 1].timer;

    return last->timer + last->offset + min_u64(max_u64(span / 2, MIN_PERIOD_NS), MAX_PERIOD_NS);
}
