/* Empties a ring while probes fill it. Calls on one drain must not overlap. */
#pragma once

#include "abi/ring.h"
#include "driver/driver.h"

struct ring_drain;

/* rings is where ring memory starts, and the map must outlive the drain. One for a device needs
 * the context current in every call, and a non-blocking stream of ours. */
int ring_drain_open_memory(const struct map *map, uint8_t *rings, struct ring_drain **out,
                           struct error *error);
int ring_drain_open_device(const struct map *map, const struct driver *driver, cu_address rings,
                           cu_stream stream, struct ring_drain **out, struct error *error);

/* Frees the pinned memory too, which synchronises, unless the context has taken it with it. */
void ring_drain_close(struct ring_drain *drain, bool context_lives);

/* Both say whether they took it. If not, the round ends and the next one offers it again. */
typedef bool ring_batch_taker(void *context, const uint8_t *batch, uint32_t size, uint32_t events);
typedef bool ring_record_taker(void *context, const void *data, uint32_t size);

/* One round, of a few ms at most: returns the number of batches taken, oldest first, or
 * -ETIMEDOUT if a copy is slow, -EIO if the driver fails, or -EILSEQ if the ring is damaged. */
int ring_drain_batches(struct ring_drain *drain, ring_batch_taker *take, void *context,
                       struct error *error);

/* Rounds until all that was whole at the call is taken, or take refuses. Returns the number of
 * records. Those of ROLE_PRINTS are for format_render. */
int64_t ring_drain_records(struct ring_drain *drain, ring_record_taker *take, void *context,
                           struct error *error);

/* The bytes that the last round saw and left in the ring. */
uint64_t ring_drain_backlog(const struct ring_drain *drain);
