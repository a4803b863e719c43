#include "checker/host_functions.h"

#include "checker/checker.h"
#include "checker/holds.h"
#include "checker/libraries.h"
#include "checker/places.h"
#include "checker/publish.h"
#include "checker/stream_rows.h"
#include "checker/streams.h"

/* The arguments of cuLaunchHostFunc and cuStreamAddCallback. */
enum { STREAM_ARGUMENT, FUNCTION_ARGUMENT, DATA_ARGUMENT };

struct queued_function {
    void *function, *data;
    struct destination destination;
    bool is_waiting;        /* and so in the list */
    struct race_step *step; /* or NULL */
    LIST_ENTRY(queued_function) link;
};

static LIST_HEAD(, queued_function) waiting;

static void stop_waiting(struct queued_function *queued)
{
    if (queued->is_waiting)
        LIST_REMOVE(queued, link);
    queued->is_waiting = false;
}

static void abandon(struct queued_function *queued)
{
    stop_waiting(queued);
    holds_end_function(queued->step);
    race_step_close(checker.order, queued->step);
    queued->step = NULL;
}

/* The record stays, in case the driver still has the function. */
void host_functions_forget_context(cu_context context)
{
    for (struct queued_function *queued = LIST_FIRST(&waiting), *next; queued; queued = next) {
        next = LIST_NEXT(queued, link);
        if (queued->destination.context == context || queued->destination.scope == context)
            abandon(queued);
    }
}

static void begin(struct queued_function *queued)
{
    stop_waiting(queued);
    thread_enter_function(queued->step);
    holds_begin_function(queued->step);
}

static void end(struct queued_function *queued)
{
    holds_end_function(queued->step);
    thread_leave_function();
}

static bool with_lock(void (*action)(struct queued_function *), struct queued_function *queued)
{
    struct checker_visit visit;

    if (!checker_is_running() || !thread_self())
        return false;
    bool entered = checker_enter(&visit);

    checker_lock();
    action(queued);
    checker_unlock();
    if (entered)
        checker_leave(&visit);
    return true;
}

/* The function is the program's, even on a thread that the driver has borrowed within a call. */
static void run(struct queued_function *queued, bool is_callback, cu_stream stream,
                cu_result status)
{
    unsigned depth = thread_depth_inside;

    thread_depth_inside = 0;
    bool begun = with_lock(begin, queued);

    if (is_callback)
        library_call_program(queued->function, (uintptr_t)stream, status, (uintptr_t)queued->data);
    else
        library_call_program(queued->function, (uintptr_t)queued->data, 0, 0);
    if (begun && with_lock(end, queued))
        free(queued);
    thread_depth_inside = depth;
}

static void run_function(void *queued)
{
    run(queued, false, NULL, CUDA_OK);
}

static void run_callback(cu_stream stream, cu_result status, void *queued)
{
    run(queued, true, stream, status);
}

/* The step is open before the call, since the function may run before the call returns. */
static cu_result launch(struct checked_call *call, const struct destination *destination,
                        struct race_step *step)
{
    struct queued_function *queued = malloc(sizeof *queued);

    checker_lock();
    if (!queued) {
        race_step_close(checker.order, step);
        checker_unlock();
        publish_unchecked(1, "host functions for which memory ran out");
        return call_proceed(call);
    }
    *queued = (struct queued_function){.function = call_pointer(call, FUNCTION_ARGUMENT),
                                       .data = call_pointer(call, DATA_ARGUMENT),
                                       .destination = *destination,
                                       .is_waiting = true,
                                       .step = step};
    LIST_INSERT_HEAD(&waiting, queued, link);
    checker_unlock();

    if (queued->function) {
        call->args[FUNCTION_ARGUMENT] = call->variant & FUNCTION_IS_CALLBACK
                                            ? (uintptr_t)run_callback
                                            : (uintptr_t)run_function;
        call->args[DATA_ARGUMENT] = (uintptr_t)queued;
    }
    cu_result result = call_proceed(call);

    if (result || !call->args[FUNCTION_ARGUMENT]) {
        checker_lock();
        abandon(queued);
        checker_unlock();
        free(queued);
    }
    return result;
}

cu_result host_function_launch(cu_stream stream, void (*function)(void *), void *data,
                               struct race_step *step)
{
    struct checked_call call = call_named("cuLaunchHostFunc");
    struct destination destination;

    streams_locate(stream, 0, &destination);
    call.args[STREAM_ARGUMENT] = (uintptr_t)stream;
    call.args[FUNCTION_ARGUMENT] = (uintptr_t)function;
    call.args[DATA_ARGUMENT] = (uintptr_t)data;
    return launch(&call, &destination, step);
}

cu_result handle_host_function(struct checked_call *call)
{
    struct destination destination;

    if (!streams_locate(call_pointer(call, STREAM_ARGUMENT), call->variant, &destination))
        return streams_pass_on(call, &destination);
    struct note note = {
        .action = ACTION_HOST_FUNCTION, .call = call->name, .place = place_of_call()};

    checker_lock();
    struct race_step *step = streams_enqueue(&destination, note, RACE_ASYNCHRONOUS);

    checker_unlock();
    return launch(call, &destination, step);
}
