/* Requests that run as a step of the caller's stream.
 *
 * A stream must not wait for a thread that needs the driver: a first launch of a kernel, a free and
 * a full launch queue all wait for the GPU with the driver's lock held. So all copies are put into
 * the caller's stream at once, and the movers, which serve the files, never call the driver. The
 * two sides take turns through words in pinned memory, which hold tickets:
 *
 *   read   mover: fills a slot, done = t        stream: awaits done >= t, copies, progress = t
 *   write  stream: copies, progress = t         mover: awaits progress >= t, drains it, done = t
 *
 * A stream waits only for `done` words, and a mover advances its own whatever fails. */
#pragma once

#include "file_ring/ring.h"

/* These two need the submit lock and a visit to the stream's GPU. The first starts the movers, and
 * if it succeeds the second must follow. That puts failures into the requests. */
int sequence_begin(struct wbee_file_ring *ring, int device, struct gpu_stream *stream,
                   struct error *error);
void sequence_add(struct sequence *sequence, struct request_list *requests,
                  struct gpu_stream *stream);

/* A stream will never write its tickets. All jobs fail from now on, and so does sequence_begin. */
void sequence_abandon(struct sequence *sequence, int status, const struct error *error);

/* Once the streams have passed its work. sequence may be NULL. */
void sequence_stop(struct sequence *sequence);
