#include "checker/stream_signals.h"

#include "checker/publish.h"
#include "checker/stream_api.h"
#include "checker/stream_scopes.h"

enum { KEPT_SIGNALS = 256, MAX_OPEN_WAITS = 256 };

struct use {
    struct signal signal;
    unsigned condition;     /* of a wait */
    struct race_step *step; /* held */
};

/* Oldest first. */
static VEC(struct use) sent, open_waits;

static uint64_t mask_of(struct signal signal)
{
    return signal.bytes == 4 ? UINT32_MAX : UINT64_MAX;
}

/* Cyclically, as the GPU compares. */
static bool reaches(uint64_t value, struct signal bound)
{
    return ((value - bound.value) & mask_of(bound)) <= mask_of(bound) / 2;
}

static bool satisfies(struct signal signal, const struct use *wait)
{
    uint64_t mask = mask_of(wait->signal), wanted = wait->signal.value;

    if (signal.place != wait->signal.place || signal.bytes < wait->signal.bytes)
        return false;
    switch (wait->condition) {
    case CUDA_UNTIL_REACHED:
        return reaches(signal.value, wait->signal);
    case CUDA_UNTIL_EQUAL:
        return !((signal.value ^ wanted) & mask);
    case CUDA_UNTIL_AND:
        return signal.value & wanted & mask;
    default:
        return ~(signal.value | wanted) & mask;
    }
}

/* The last signal at the place, if it satisfies the wait; of a rising count, the first that does.
 * Anything else may have been overwritten by means that are not seen here. */
static const struct use *find_sender(const struct use *wait)
{
    const struct use *found = NULL;

    for (size_t i = sent.count; i--;) {
        const struct use *use = &sent.items[i];

        if (use->signal.place != wait->signal.place)
            continue;
        if (!satisfies(use->signal, wait) || (found && reaches(use->signal.value, found->signal)))
            break;
        found = use;
    }
    return found;
}

static void add_everything(struct race_clock *clock)
{
    scopes_snapshot(NULL, clock);
    for (const struct host_thread *thread = threads_first(); thread; thread = thread->next)
        race_order_join(checker.order, clock, &thread->timeline.clock, RACE_GUARANTEED);
}

static void close_wait(size_t index, const struct race_clock *cause)
{
    struct race_step *point = open_waits.items[index].step;

    streams_amend(point, cause);
    race_step_drop(checker.order, point);
    vec_remove(&open_waits, index);
}

static void close_wait_blindly(size_t index)
{
    struct race_clock everything = {0};

    add_everything(&everything);
    close_wait(index, &everything);
    race_clock_free(&everything);
}

void signals_send(struct signal signal, struct race_step *step)
{
    if (!step)
        return;
    for (size_t i = open_waits.count; i--;) {
        const struct use *wait = &open_waits.items[i];

        if (satisfies(signal, wait) && !clock_follows_step(&step->clock, wait->step))
            close_wait(i, &step->clock);
    }
    if (sent.count == KEPT_SIGNALS) {
        race_step_drop(checker.order, sent.items[0].step);
        vec_remove(&sent, 0);
    }
    if (vec_push(&sent, (struct use){.signal = signal, .step = step}))
        race_step_hold(step);
}

/* The wait is a step without accesses, so that clocks show what lies behind it. */
static void leave_open(struct race_stream *stream, struct use wait)
{
    if (open_waits.count == MAX_OPEN_WAITS) {
        publish_unchecked(1, "waits on a value or a semaphore past the %d that may be open",
                          MAX_OPEN_WAITS);
        close_wait_blindly(0);
    }
    wait.step = race_step_open(checker.order, &stream->timeline, (struct race_origin){0});
    if (wait.step && vec_push(&open_waits, wait))
        race_step_hold(wait.step);
    else
        checker.order->lost_edge = true;
    race_step_close(checker.order, wait.step);
}

void signals_await(const struct destination *destination, struct signal signal, unsigned condition)
{
    struct race_stream *stream = streams_get(destination);
    struct use wait = {.signal = signal, .condition = condition};
    const struct use *sender = find_sender(&wait);

    if (!stream)
        return;
    race_stream_begin(checker.order, stream, &thread_self()->timeline);
    /* A stream that follows the sender anyway more likely waits for the value to come again. */
    if (sender && !clock_follows_step(&stream->timeline.clock, sender->step))
        race_order_join(checker.order, &stream->timeline.clock, &sender->step->clock,
                        RACE_GUARANTEED);
    else
        leave_open(stream, wait);
    race_stream_end(checker.order, stream);
}

bool signals_have_open_wait(void)
{
    return open_waits.count;
}

bool signals_hold_back(struct race_stream *stream)
{
    if (open_waits.count)
        race_stream_begin(checker.order, stream, &thread_self()->timeline);
    vec_for_each (wait, &open_waits) {
        if (clock_follows_step(&stream->timeline.clock, wait->step)) {
            add_everything(&stream->timeline.clock);
            publish_unchecked(1, "operations behind a wait on a value or a semaphore that no "
                                 "stream had signalled yet");
            return true;
        }
    }
    return false;
}

void signals_synchronised(struct race_clock *awaited, enum race_strength strength)
{
    bool passed_one = false;

    for (size_t i = open_waits.count; strength == RACE_GUARANTEED && i--;) {
        if (clock_follows_step(awaited, open_waits.items[i].step)) {
            close_wait_blindly(i);
            passed_one = true;
        }
    }
    if (passed_one) {
        add_everything(awaited);
        publish_unchecked(1, "waits on a value or a semaphore that no stream signalled, taken to "
                             "follow all earlier work");
    }
    checker_synchronised(awaited, strength);
}
