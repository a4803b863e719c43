/* The GPU reads its timer after it has seen a ping and before the host sees the answer. Each round
 * so bounds the offset from both sides, whatever the delays, and the tightest bounds count. */
#include "host/clock_kernel.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "driver/clock.h"
#include "driver/probed.h"

enum {
    ROUNDS = 16, /* the launch is the first ping */
    STOP = ROUNDS,
    ANSWER_PATIENCE_NS = 200000,
    COARSEST_STEP_NS = 1024, /* assumed until a step is seen */
    DRIFT_SHIFT = 10,        /* earlier rounds' bounds loosen by 2^-10 of the time since */
};

struct clock_exchange {
    _Atomic uint32_t ping;
    _Alignas(128) _Atomic uint64_t timers[ROUNDS];
    _Atomic uint32_t step;
    _Alignas(128) struct map_clock spare;
};

_Static_assert(offsetof(struct clock_exchange, timers) == 128 &&
                   offsetof(struct clock_exchange, step) == 256 && ROUNDS == 16,
               "as in the kernel");

/* It gives up after 256 polls in all, of about a microsecond each. */
static const char clock_ptx[] =
    OWN_PTX_HEADER ".visible .entry " CLOCK_KERNEL "(.param .u64 exchange)\n"
                   "{\n"
                   "  .reg .pred more;\n"
                   "  .reg .b32 left, round, ping, before, low, gap, step;\n"
                   "  .reg .b64 base, answer, timer;\n"
                   "  ld.param.u64 base, [exchange];\n"
                   "  cvta.to.global.u64 base, base;\n"
                   "  mov.u32 step, 0xffffffff;\n"
                   "  mov.u32 left, 64;\n"
                   "  mov.u64 timer, %globaltimer;\n"
                   "  cvt.u32.u64 before, timer;\n"
                   "watch:\n"
                   "  .pragma \"nounroll\";\n"
                   "  mov.u64 timer, %globaltimer;\n"
                   "  cvt.u32.u64 low, timer;\n"
                   "  sub.u32 gap, low, before;\n"
                   "  sub.u32 gap, gap, 1;\n"
                   "  setp.lt.u32 more, gap, step;\n"
                   "  selp.u32 step, gap, step, more;\n"
                   "  mov.u32 before, low;\n"
                   "  sub.u32 left, left, 1;\n"
                   "  setp.ne.u32 more, left, 0;\n"
                   "  @more bra watch;\n"
                   "  add.u32 step, step, 1;\n"
                   "  st.volatile.global.u32 [base+256], step;\n"
                   "  mov.u32 round, 0;\n"
                   "  mov.u32 left, 256;\n"
                   "  add.u64 answer, base, 128;\n"
                   "reply:\n"
                   "  .pragma \"nounroll\";\n"
                   "  mov.u64 timer, %globaltimer;\n"
                   "  st.volatile.global.u64 [answer], timer;\n"
                   "  add.u64 answer, answer, 8;\n"
                   "  add.u32 round, round, 1;\n"
                   "poll:\n"
                   "  .pragma \"nounroll\";\n"
                   "  sub.u32 left, left, 1;\n"
                   "  setp.ne.u32 more, left, 0;\n"
                   "  @!more ret;\n"
                   "  ld.volatile.global.u32 ping, [base];\n"
                   "  setp.lt.u32 more, ping, round;\n"
                   "  @more bra poll;\n"
                   "  setp.lt.u32 more, ping, 16;\n"
                   "  @more bra reply;\n"
                   "  ret;\n"
                   "}\n";

int clock_kernel_load(const struct driver *driver, struct clock_kernel *out, struct error *error)
{
    struct bytes cubin = {0};
    cu_module module;
    int status = driver_compile_ptx(driver, clock_ptx, &cubin, error);

    if (status)
        return status;
    *out = (struct clock_kernel){.driver = driver};
    cu_result result = driver->module_load_data(&module, cubin.data);
    free(cubin.data);
    if (!result)
        result = driver->module_get_function(&out->function, module, CLOCK_KERNEL);
    if (!result)
        result = driver_create_urgent_stream(driver, &out->stream);
    if (!result)
        result = driver->host_alloc((void **)&out->exchange, sizeof *out->exchange, 0);
    if (!result)
        result = driver->host_get_device_address(&out->exchange_address, out->exchange, 0);
    if (!result)
        out->spare = out->exchange->spare.words;
    return driver_check(driver, result, "prepare the clock's kernel", error);
}

/* The query makes sure that the launch has left the driver, and shows a fault. */
static cu_result await_start(const struct clock_kernel *kernel, uint64_t deadline)
{
    cu_result result = CUDA_NOT_READY;

    while (!kernel->exchange->timers[0]) {
        if (result != CUDA_NOT_READY || clock_now_ns() > deadline)
            return result ? result : CUDA_NOT_READY;
        result = kernel->driver->stream_query(kernel->stream);
    }
    return CUDA_OK;
}

/* 0 if there is none in time. */
static uint64_t await_answer(const _Atomic uint64_t *answer, uint64_t deadline)
{
    for (unsigned polls = 1; !*answer; polls++)
        if (polls % 1024 == 0 && clock_now_ns() > deadline)
            break;
    return *answer;
}

/* Bounds on the offset, counted from the first round's upper one. */
struct bounds {
    uint64_t timer, base;
    int64_t low, high;
};

static void tighten(struct bounds *bounds, uint64_t asked, uint64_t timer, uint64_t answered)
{
    int64_t slack = (int64_t)((timer - bounds->timer) >> DRIFT_SHIFT);
    int64_t low = (int64_t)(asked - timer - bounds->base);
    int64_t high = (int64_t)(answered - timer - bounds->base);

    bounds->timer = timer;
    bounds->low = bounds->low - slack > low ? bounds->low - slack : low;
    bounds->high = bounds->high + slack < high ? bounds->high + slack : high;
}

static struct bounds play(struct clock_exchange *exchange, uint64_t launched)
{
    uint64_t first = exchange->timers[0], started = clock_now_ns();
    struct bounds bounds = {first, started - first, .low = -(int64_t)(started - launched)};

    for (uint32_t round = 1; round < ROUNDS; round++) {
        uint64_t asked = clock_now_ns();

        exchange->ping = round;
        uint64_t timer = await_answer(&exchange->timers[round], asked + ANSWER_PATIENCE_NS);
        if (!timer)
            break;
        tighten(&bounds, asked, timer, clock_now_ns());
    }
    return bounds;
}

/* A reading stands for any moment within a step of the timer. */
static struct clock_sample sample_of(struct bounds bounds, uint64_t step)
{
    return (struct clock_sample){
        .timer = bounds.timer,
        .offset = bounds.base + (uint64_t)((bounds.low + bounds.high) / 2),
        .error_ns = (uint64_t)llabs(bounds.high - bounds.low) / 2 + step,
    };
}

cu_result clock_kernel_measure(struct clock_kernel *kernel, uint64_t patience_ns,
                               struct clock_sample *out)
{
    const struct driver *driver = kernel->driver;
    struct clock_exchange *exchange = kernel->exchange;
    cu_result result = driver->stream_query(kernel->stream);

    if (result)
        return result;
    memset(exchange, 0, offsetof(struct clock_exchange, spare));
    uint64_t launched = clock_now_ns();
    result = driver->launch_kernel(kernel->function, 1, 1, 1, 1, 1, 1, 0, kernel->stream,
                                   (void *[]){&kernel->exchange_address}, NULL);
    if (!result)
        result = await_start(kernel, clock_now_ns() + patience_ns);
    if (!result) {
        struct bounds bounds = play(exchange, launched);
        uint64_t step = exchange->step;

        if (step && (!kernel->resolution_ns || step < kernel->resolution_ns))
            kernel->resolution_ns = step;
        *out = sample_of(bounds, kernel->resolution_ns ? kernel->resolution_ns : COARSEST_STEP_NS);
    }
    exchange->ping = STOP;
    return result;
}
