#include "host/gpu_clock.h"

#include "base/util.h"
#include "driver/clock.h"

#define FIRST_PATIENCE_NS NS_PER_SECOND
#define PATIENCE_NS NS_PER_MS
#define RETRY_NS (20 * NS_PER_MS)

enum {
    FIRST_SPAN_NS = 10000000, /* between the samples that give the first drift */
    TIMEOUT_MS = 500,
    GOOD_ERROR_NS = 2000,
    TRIES = 3,
};

/* A thread that was preempted, or a first launch, gives a poor sample. */
static cu_result sample_well(struct gpu_clock *clock)
{
    struct clock_sample best = {.error_ns = UINT64_MAX}, sample;
    cu_result result = CUDA_OK;

    for (int tries = 0; !result && tries < TRIES && best.error_ns > GOOD_ERROR_NS; tries++) {
        result = clock_kernel_measure(&clock->kernel, FIRST_PATIENCE_NS, &sample);
        if (!result && sample.error_ns < best.error_ns)
            best = sample;
        if (!result)
            result = driver_wait(clock->kernel.driver, clock->kernel.stream, TIMEOUT_MS);
    }
    if (best.error_ns == UINT64_MAX)
        return result;
    clock_fit_add(&clock->fit, best);
    return CUDA_OK;
}

static cu_result write_words(struct gpu_clock *clock, enum clock_word first)
{
    uint64_t *pinned = clock->kernel.spare;

    for (unsigned i = first; i < CLOCK_WORDS; i++)
        __atomic_store_n(&pinned[i], clock->fit.published.words[i], __ATOMIC_RELAXED);
    return clock->kernel.driver->copy_to_device_async(
        clock->address + first * sizeof *pinned, pinned + first,
        (CLOCK_WORDS - first) * sizeof *pinned, clock->copy_stream);
}

static void raise_error(const struct gpu_clock *clock, uint64_t error_ns)
{
    uint64_t stated = clock->quality->error_ns;

    while (stated < error_ns &&
           !atomic_compare_exchange_weak(&clock->quality->error_ns, &stated, error_ns))
        continue;
}

void gpu_clock_account(const struct gpu_clock *clock)
{
    raise_error(clock, clock_fit_error(&clock->fit, clock_now_ns()));
}

static void note_calibration(struct gpu_clock *clock)
{
    clock->sample_due = clock_fit_next_sample(&clock->fit);
    clock->quality->drift_ppb = (int64_t)(-clock->fit.slope * NS_PER_SECOND);
    clock->quality->resolution_ns = clock->kernel.resolution_ns;
    gpu_clock_account(clock);
    clock->quality->calibrations++;
}

int gpu_clock_open(const struct clock_kernel *kernel, cu_address address,
                   struct clock_quality *quality, struct gpu_clock *out, struct error *error)
{
    const struct driver *driver = kernel->driver;

    *out = (struct gpu_clock){*kernel, .quality = quality, .address = address,
                              .steer_due = UINT64_MAX};
    cu_result result = driver->stream_create(&out->copy_stream, CUDA_STREAM_NON_BLOCKING);
    if (!result)
        result = sample_well(out);
    if (result)
        return driver_check(driver, result, "calibrate the GPU's clock", error);
    nanosleep(&(struct timespec){.tv_nsec = FIRST_SPAN_NS}, NULL);
    sample_well(out);
    clock_fit_restart(&out->fit);
    note_calibration(out);

    result = write_words(out, CLOCK_OFFSET);
    if (!result)
        result = driver_wait(driver, out->copy_stream, TIMEOUT_MS);
    return driver_check(driver, result, "set the GPU's clock", error);
}

uint64_t gpu_clock_due(const struct gpu_clock *clock)
{
    return min_u64(clock->sample_due, clock->steer_due);
}

void gpu_clock_tend(struct gpu_clock *clock)
{
    struct clock_sample sample;
    struct map_clock before = clock->fit.published;

    if (clock_kernel_measure(&clock->kernel, PATIENCE_NS, &sample)) {
        gpu_clock_account(clock);
    } else {
        raise_error(clock, clock_fit_miss(&clock->fit, sample));
        clock_fit_add(&clock->fit, sample);
        note_calibration(clock);
    }
    uint64_t now = clock_now_ns();

    if (clock->sample_due < now)
        clock->sample_due = now + RETRY_NS;
    clock->steer_due = clock_fit_steer(&clock->fit, now);
    /* Should the copies be held up, more of them would in the end block this thread. */
    if (clock->kernel.driver->stream_query(clock->copy_stream) || write_words(clock, CLOCK_LINE))
        clock->fit.published = before;
}
