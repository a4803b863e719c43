#include "file_ring/watcher.h"

#include <stdlib.h>
#include <string.h>

#include "driver/own_thread.h"
#include "file_ring/backoff.h"
#include "file_ring/sequence.h"

struct watch {
    struct watch *next;
    int device;
    enum wbee_file_order order;
    struct gpu_event *event;
    struct request_list requests;
    int status;
    struct error error;
};

struct watcher {
    struct wbee_file_ring *ring;
    pthread_t thread;
    pthread_cond_t has_arrivals;
    struct watch *arrivals; /* newest first, under the ring's lock */
};

/* Whether the event has happened or never will. */
static bool poll_event(struct watch *watch, bool gives_up)
{
    struct gpu_visit visit;
    int status = gpu_enter(watch->device, &visit, &watch->error);

    if (status) {
        watch->status = status;
        return true;
    }
    int state = watch->status || gives_up ? 1 : gpu_event_is_done(watch->event, &watch->error);
    if (state < 0)
        watch->status = state;
    if (state)
        gpu_event_destroy(watch->event);
    gpu_leave(&visit);
    return state;
}

static void conclude(struct wbee_file_ring *ring, struct watch *watch)
{
    bool is_in_stream = watch->order == WBEE_FILE_IN_STREAM;

    if (watch->status && is_in_stream)
        sequence_abandon(ring->sequence, watch->status, &watch->error);
    pthread_mutex_lock(&ring->lock);
    for (struct request *request = watch->requests.first; request; request = request->next)
        if (watch->status)
            request_fail(request, 0, watch->status, watch->error.text);
    if (!is_in_stream)
        ring_enqueue(ring, &watch->requests);
    while (watch->requests.first)
        ring_end_part(ring, request_list_pop(&watch->requests));
    pthread_mutex_unlock(&ring->lock);
    free(watch);
}

/* Appends the arrivals, oldest first. Returns whether the ring is closing. */
static bool take_arrivals(struct watcher *watcher, struct watch **end, bool waits, unsigned *naps)
{
    struct wbee_file_ring *ring = watcher->ring;

    pthread_mutex_lock(&ring->lock);
    while (waits && !watcher->arrivals && !ring->is_closing)
        pthread_cond_wait(&watcher->has_arrivals, &ring->lock);
    while (watcher->arrivals) {
        struct watch *watch = watcher->arrivals;

        watcher->arrivals = watch->next;
        watch->next = *end;
        *end = watch;
        *naps = 0;
    }
    bool is_closing = ring->is_closing;
    pthread_mutex_unlock(&ring->lock);
    return is_closing;
}

static void *serve(void *argument)
{
    struct watcher *watcher = argument;
    struct watch *watches = NULL, **end = &watches;
    bool is_closing = false;
    unsigned naps = 0;

    while (watches || !is_closing) {
        is_closing = take_arrivals(watcher, end, !watches, &naps);
        for (end = &watches; *end;) {
            struct watch *watch = *end;

            if (poll_event(watch, is_closing && watch->order == WBEE_FILE_AFTER_STREAM)) {
                *end = watch->next;
                conclude(watcher->ring, watch);
                naps = 0;
            } else {
                end = &watch->next;
            }
        }
        if (watches)
            back_off(&naps);
    }
    return NULL;
}

static int start_watcher(struct wbee_file_ring *ring, struct error *error)
{
    struct watcher *watcher = malloc(sizeof *watcher);

    if (!watcher)
        return error_no_memory(error);
    *watcher = (struct watcher){.ring = ring, .has_arrivals = PTHREAD_COND_INITIALIZER};
    int code = own_thread_start(&watcher->thread, "warpbee-file", serve, watcher);
    if (code) {
        free(watcher);
        return error_set(error, code, "cannot start a thread: %s", strerror(code));
    }
    ring->watcher = watcher;
    return 0;
}

int watch_create(struct wbee_file_ring *ring, int device, enum wbee_file_order order,
                 struct watch **out, struct error *error)
{
    int status = ring->watcher ? 0 : start_watcher(ring, error);

    if (status)
        return status;
    struct watch *watch = malloc(sizeof *watch);
    if (!watch)
        return error_no_memory(error);
    *watch = (struct watch){.device = device, .order = order};
    status = gpu_event_create(&watch->event, error);
    if (status)
        free(watch);
    else
        *out = watch;
    return status;
}

int watch_record(struct watch *watch, struct gpu_stream *stream, struct error *error)
{
    watch->status = gpu_event_record(watch->event, stream, &watch->error);
    if (watch->status)
        error_format(error, "%s", watch->error.text);
    return watch->status;
}

void watch_destroy(struct watch *watch)
{
    gpu_event_destroy(watch->event);
    free(watch);
}

void watch_start(struct watcher *watcher, struct watch *watch, struct request_list requests)
{
    watch->requests = requests;
    pthread_mutex_lock(&watcher->ring->lock);
    watch->next = watcher->arrivals;
    watcher->arrivals = watch;
    pthread_cond_signal(&watcher->has_arrivals);
    pthread_mutex_unlock(&watcher->ring->lock);
}

void watcher_stop(struct watcher *watcher)
{
    if (!watcher)
        return;
    pthread_cond_signal(&watcher->has_arrivals);
    pthread_join(watcher->thread, NULL);
    free(watcher);
}
