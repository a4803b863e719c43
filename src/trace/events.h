/* The queues that carry events through the shared memory: for each ring, any number of producers
 * in any processes, and one consumer. Nobody waits for anybody.
 *
 * queues is where their memory starts, and map is a ring's index in a set that is laid out. Both
 * must outlive what is opened on them. */
#pragma once

#include "abi/map.h"

/* A multiple of MAP_PAGE_BYTES; 0 without rings. It starts zeroed and is sparse: gigabytes of it
 * are touched only if a process ends with that much unread. */
uint64_t event_queues_bytes(const struct map_set *maps);

/* sent = received + dropped + the ring's LOSS_FULL in the map of losses, once all have ended and
 * the queue is empty. */
struct event_counts {
    uint64_t received; /* taken by any consumer */
    uint64_t dropped;  /* on the host: by host probes, or left over when a context ended */
    uint64_t damaged;  /* times that unreadable memory was skipped; the sum is then short */
};

/* Anybody may ask. */
struct event_counts event_queue_counts(const uint8_t *queues, const struct map_set *maps,
                                       uint32_t map);

struct event {
    const void *data; /* aligned to 8; good until the callback returns */
    uint32_t size;
    const char *text; /* of ROLE_PRINTS, else NULL. data is then the same, and size its length */
};

/* False keeps the event for the next poll, and ends this one. */
typedef bool event_callback(void *context, const struct event *event);

struct event_consumer;

/* -EBUSY while another consumer lives. Calls on one consumer must not overlap. */
int event_consumer_open(uint8_t *queues, const struct map_set *maps, uint32_t map,
                        struct event_consumer **out, struct error *error);
void event_consumer_close(struct event_consumer *consumer);

/* Offers what is queued at the call, and returns how many were taken. If nothing is, naps for up
 * to timeout_ms until something comes. */
uint64_t event_consumer_poll(struct event_consumer *consumer, event_callback *callback,
                             void *context, unsigned timeout_ms);

/* One for each source. Any threads may share one; a child of fork must open its own. */
struct event_producer;

/* NULL when memory runs out. It takes up no room in the queue before it first sends. */
struct event_producer *event_producer_open(uint8_t *queues, const struct map_set *maps,
                                           uint32_t map);
void event_producer_close(struct event_producer *producer);

/* For host probes. -ENOSPC if the event was dropped, which is counted. For ROLE_PRINTS the data is
 * a record from format_pack. */
int event_producer_send(struct event_producer *producer, const void *data, uint32_t size);

/* Counts events as dropped. */
void event_producer_drop(struct event_producer *producer, uint64_t events);

/* The answer to bpf_ringbuf_query, about this producer's events. */
uint64_t event_producer_query(struct event_producer *producer, uint64_t query);

/* Passes on a batch from a ring; false if there is no room. A few MiB may be queued, or for one
 * that cannot stay where it is, the ring's whole capacity. Unlike the rest, it must not overlap
 * other calls on the producer: a lock would wait for each batch's stores. */
bool event_producer_forward(struct event_producer *producer, const uint8_t *batch, uint32_t size,
                            bool cannot_stay);

/* Whether the ring's consumer has died without closing. */
bool event_producer_is_abandoned(const struct event_producer *producer);
