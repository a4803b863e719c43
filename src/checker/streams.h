/* The program's streams and events, as the engine's objects. */
#pragma once

#include "checker/call.h"
#include "checker/notes.h"

/* Where a call's work goes. */
struct destination {
    cu_stream stream;   /* never NULL, so that it means the same to every entry of the driver */
    cu_context context; /* for a green context, its primary one */
    cu_device device;
    enum race_stream_kind kind;
    cu_context scope; /* the stream's own context, which may be a green one */
    bool is_captured;
};

void streams_start(void);

/* Asks the driver, so it must not have the lock; call it before the call proceeds. False if the
 * work will not run now: the stream is being captured, or the handle is bad. */
bool streams_locate(cu_stream stream, unsigned variant, struct destination *out);

/* Makes a call for which streams_locate gave false, and tells the graphs if it was captured. */
cu_result streams_pass_on(const struct checked_call *call, const struct destination *destination);

/* The rest need the lock. NULL if memory ran out, which is reported. */
struct race_stream *streams_get(const struct destination *destination);
struct race_event *events_get(cu_event event);

/* Fills in the note's thread and stream. */
void streams_describe(const struct destination *destination, struct note *note);

/* Opens the calling thread's next step in a stream, or gives NULL. If the completion is not
 * asynchronous, the caller reports the step's accesses and then calls holds_review. */
struct race_step *streams_enqueue(const struct destination *destination, struct note note,
                                  struct race_completion completion);

void streams_forget(cu_stream stream);
/* The calling thread follows the context's work, since none of it can still run. */
void streams_forget_context(cu_context context);

/* Whatever follows `point` in a stream, an event or a context now follows `earlier` too. */
void streams_amend(const struct race_step *point, const struct race_clock *earlier);

/* Queues a host function for a step that is open, or NULL. The step is closed when the function
 * has run, or if the driver refuses. Must not have the lock. */
cu_result host_function_launch(cu_stream stream, void (*function)(void *), void *data,
                               struct race_step *step);
