/* A request's way into the ring. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/util.h"
#include "buffer/policy.h"
#include "file_ring/ring.h"
#include "file_ring/sequence.h"
#include "file_ring/watcher.h"
#include "file_ring/worker.h"

int ring_prepare(struct wbee_file_ring *ring, const struct request *wanted, struct error *error)
{
    if (ring->entries_used++ >= ring->options.entries) {
        ring->entries_used--;
        return error_set(error, EAGAIN, "all %u entries are in use; submit, and wait for some",
                         ring->options.entries);
    }
    struct request *request = malloc(sizeof *request);
    if (!request) {
        ring->entries_used--;
        return error_no_memory(error);
    }
    *request = *wanted;
    request->parts = 1;
    request->outcome.bytes = request->size;
    buffer_hold(request->buffer);
    pthread_mutex_lock(&ring->submit_lock);
    request_list_push(&ring->prepared, request);
    pthread_mutex_unlock(&ring->submit_lock);
    return 0;
}

static int admit(struct wbee_file_ring *ring, struct request *request,
                 const struct request *previous, struct error *error)
{
    int status = buffer_check(request->buffer, request->buffer_offset, request->size, error);

    if (status)
        return status;
    if (!range_fits(request->file_offset, request->size, INT64_MAX))
        return error_set(error, EOVERFLOW, "no file has %" PRIu64 " bytes at offset %" PRIu64,
                         request->size, request->file_offset);
    if (previous && previous->file && previous->descriptor == request->descriptor &&
        previous->wants_direct == request->wants_direct) {
        request->file = previous->file;
        files_hold(&ring->files, request->file);
    } else {
        status = files_open(&ring->files, request->descriptor, request->wants_direct,
                            &request->file, error);
    }
    return status ? status : file_check_access(request->file, request->writes, error);
}

/* From here on, each prepared request will complete. */
static struct request_list take_prepared(struct wbee_file_ring *ring)
{
    struct request_list requests = ring->prepared;
    const struct request *previous = NULL;
    struct error error;

    ring->prepared = (struct request_list){0};
    for (struct request *request = requests.first; request; request = request->next) {
        int status = admit(ring, request, previous, &error);

        if (status)
            request_fail(request, 0, status, error.text);
        previous = request;
    }
    pthread_mutex_lock(&ring->lock);
    ring->in_flight += requests.count;
    pthread_mutex_unlock(&ring->lock);
    return requests;
}

void ring_enqueue(struct wbee_file_ring *ring, struct request_list *requests)
{
    uint64_t wanted_workers = 0;

    for (struct request *request; (request = request_list_pop(requests));) {
        if (request_has_failed(request) || !request->size) {
            ring_end_part(ring, request);
            continue;
        }
        request_list_push(&ring->queue, request);
        ring->queued_bytes += request->size;
        wanted_workers += 1 + (request->size - 1) / worker_least_cut(ring);
    }
    if (wanted_workers >= ring->options.threads)
        pthread_cond_broadcast(&ring->has_work);
    else
        while (wanted_workers--)
            pthread_cond_signal(&ring->has_work);
}

static int submit_with_stream(struct wbee_file_ring *ring, int device, struct gpu_stream *stream,
                              enum wbee_file_order order, struct error *error)
{
    int status = gpu_stream_is_capturing(stream, error);
    struct watch *watch = NULL;

    if (status > 0)
        return error_set(error, ENOTSUP, "requests cannot be captured into a graph");
    if (status || !ring->prepared.first ||
        (status = watch_create(ring, device, order, &watch, error)))
        return status;
    status = order == WBEE_FILE_IN_STREAM ? sequence_begin(ring, device, stream, error)
                                          : watch_record(watch, stream, error);
    if (status) {
        watch_destroy(watch);
        return status;
    }
    struct request_list requests = take_prepared(ring);
    if (order == WBEE_FILE_IN_STREAM) {
        sequence_add(ring->sequence, &requests, stream);
        /* If this fails, the watch fails its requests. */
        watch_record(watch, stream, NULL);
    }
    watch_start(ring->watcher, watch, requests);
    return 0;
}

int ring_submit(struct wbee_file_ring *ring, int device, struct gpu_stream *stream,
                enum wbee_file_order order, struct error *error)
{
    struct gpu_visit visit;
    int status = 0;

    pthread_mutex_lock(&ring->submit_lock);
    int count = (int)ring->prepared.count;
    if (device < 0) {
        struct request_list requests = take_prepared(ring);

        pthread_mutex_lock(&ring->lock);
        ring_enqueue(ring, &requests);
        pthread_mutex_unlock(&ring->lock);
    } else if ((status = policy_count_devices(error)) > 0 &&
               !(status = gpu_enter(device, &visit, error))) {
        status = submit_with_stream(ring, device, stream, order, error);
        gpu_leave(&visit);
    }
    pthread_mutex_unlock(&ring->submit_lock);
    if (device < 0 && order == WBEE_FILE_IN_STREAM)
        ring_wait(ring, NULL, 0, SIZE_MAX, -1);
    return status ? status : count;
}
