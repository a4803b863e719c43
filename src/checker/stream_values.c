/* The calls in which a stream writes or awaits a value, or signals or awaits a semaphore. */
#include "checker/allocations.h"
#include "checker/copies.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/stream_api.h"
#include "checker/stream_rows.h"
#include "checker/stream_signals.h"

enum { CONDITION_BITS = 3 };

static struct race_step *open_write(const struct checked_call *call,
                                    const struct destination *destination, uint32_t place)
{
    struct note note = {.action = ACTION_MEMSET, .call = call->name, .place = place};

    return streams_enqueue(destination, note, RACE_ASYNCHRONOUS);
}

/* The write is atomic. A word in host memory is there to be polled, so it is left out. */
static void write_value(const struct checked_call *call, const struct destination *destination,
                        struct signal signal)
{
    enum race_memory_kind kind = allocations_learn(signal.place, signal.bytes);
    struct race_access access = {place_of_call(), .writes = true, .scope = RACE_SYSTEM_SCOPE};

    checker_lock();
    struct race_step *step = open_write(call, destination, access.site);

    if (kind == RACE_DEVICE || kind == RACE_DEVICE_VARIABLE)
        boxes_report(&(struct race_box){signal.place, signal.bytes, .rows = 1, .slices = 1}, 1,
                     step, access);
    else
        publish_unchecked(1, "values that a stream wrote to host memory: a thread that polls one "
                             "is not seen to wait");
    signal.place = allocations_canonical(signal.place);
    signals_send(signal, step);
    race_step_close(checker.order, step);
    checker_unlock();
}

static void announce(const struct checked_call *call, const struct destination *destination,
                     const struct cu_value_operation *operation)
{
    unsigned type = operation->type;
    bool is_wide = type == CUDA_VALUE_WAIT_64 || type == CUDA_VALUE_WRITE_64;
    struct signal signal = {operation->address, operation->value, is_wide ? 8 : 4};

    if (type == CUDA_VALUE_WRITE_32 || type == CUDA_VALUE_WRITE_64) {
        write_value(call, destination, signal);
    } else if (type == CUDA_VALUE_WAIT_32 || type == CUDA_VALUE_WAIT_64) {
        checker_lock();
        signal.place = allocations_canonical(signal.place);
        signals_await(destination, signal, operation->flags & CONDITION_BITS);
        checker_unlock();
    }
}

cu_result handle_values(struct checked_call *call)
{
    unsigned type = call->variant / CALL_OWN_VARIANT;
    struct cu_value_operation single = {type, call->args[1], call->args[2], call_u32(call, 3), {0}};
    const struct cu_value_operation *operations = type ? &single : call_pointer(call, 2);
    struct destination destination;

    if (!streams_locate(call_pointer(call, 0), call->variant, &destination))
        return streams_pass_on(call, &destination);
    cu_result result = call_proceed(call);

    for (uint32_t i = 0; !result && i < (type ? 1 : call_u32(call, 1)); i++)
        announce(call, &destination, &operations[i]);
    return result;
}

/* A binary semaphore is one whose value stays 0. */
cu_result handle_semaphores(struct checked_call *call)
{
    const uintptr_t *handles = call_pointer(call, 0);
    const struct cu_semaphore_use *uses = call_pointer(call, 1);
    struct destination destination;

    if (!streams_locate(call_pointer(call, 3), call->variant, &destination))
        return streams_pass_on(call, &destination);
    cu_result result = call_proceed(call);

    if (result)
        return result;
    checker_lock();
    bool signals = call->variant & SEMAPHORE_SIGNALS;
    struct race_step *step = signals ? open_write(call, &destination, PLACE_UNKNOWN) : NULL;

    for (uint32_t i = 0; i < call_u32(call, 2); i++) {
        struct signal signal = {handles[i], uses[i].value, sizeof uses->value};

        if (signals)
            signals_send(signal, step);
        else
            signals_await(&destination, signal, CUDA_UNTIL_REACHED);
    }
    race_step_close(checker.order, step);
    checker_unlock();
    return result;
}
