/* How one ring's queue lies in the shared memory.
 *
 * Each producer owns a lane, so none depends on another. A lane has two circles of batches: a
 * small one for the steady flow, and a spill as large as the ring, which is used only when an event
 * would otherwise be lost. The spill's batches are always the newer ones. A batch never wraps, but
 * runs on into room behind the circle. One store publishes it, so a producer may die at any time.
 */
#pragma once

#include <stdatomic.h>

#include "abi/ring_batch.h"
#include "trace/events.h"

enum { EVENT_MAX_LANES = 256, EVENT_CACHE_LINE = 64 };
enum event_circle_kind { CIRCLE_FLOW, CIRCLE_SPILL, CIRCLE_KINDS };

/* Positions count bytes. A tail's is shifted up, over the records taken from the batch there. */
enum { EVENT_TAIL_SHIFT = 5 };

struct event_lane {
    _Alignas(EVENT_CACHE_LINE) _Atomic uint64_t heads[CIRCLE_KINDS];
    _Atomic uint64_t owner;
    _Alignas(EVENT_CACHE_LINE) _Atomic uint64_t tails[CIRCLE_KINDS];
};

struct event_queue_header {
    _Atomic uint64_t received, damaged;
    _Alignas(EVENT_CACHE_LINE) _Atomic uint64_t consumer;
    _Atomic uint64_t dropped;
    _Atomic uint32_t lanes_used;
    struct event_lane lanes[EVENT_MAX_LANES];
};

/* Each side works this out for itself. */
struct event_queue {
    struct event_queue_header *header;
    struct ring_shape shape;
    uint32_t lane_count;
    uint64_t lap_bytes[CIRCLE_KINDS], circle_offsets[CIRCLE_KINDS], lane_bytes;
};

struct event_queue event_queue_find(uint8_t *queues, const struct map_set *maps, uint32_t map);

/* Within the circle whatever the position, with room for any batch. */
uint8_t *event_queue_place(const struct event_queue *queue, uint32_t lane,
                           enum event_circle_kind kind, uint64_t position);

/* Makes this process the owner, if there is none that lives. Store 0 to let go. */
bool event_owner_claim(_Atomic uint64_t *owner);

/* False for 0, and for an owner in another PID namespace. */
bool event_owner_is_dead(uint64_t owner);
