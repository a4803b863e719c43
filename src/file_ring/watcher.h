/* The thread that polls events of the caller's streams. Requests after a stream then start, and
 * requests in a stream complete. No stream waits for it, so the driver may keep it waiting. */
#pragma once

#include "file_ring/ring.h"

struct watch;

/* These three need the submit lock and a visit to the GPU. The first starts the watcher. */
int watch_create(struct wbee_file_ring *ring, int device, enum wbee_file_order order,
                 struct watch **out, struct error *error);
int watch_record(struct watch *watch, struct gpu_stream *stream, struct error *error);
void watch_destroy(struct watch *watch);

/* The watcher takes both. */
void watch_start(struct watcher *watcher, struct watch *watch, struct request_list requests);

/* Once the ring is closing. Waits for the requests in streams. watcher may be NULL. */
void watcher_stop(struct watcher *watcher);
