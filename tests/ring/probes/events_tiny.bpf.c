/* Rings that are too small for home shards. */
#define RING_BYTES (1 << 12)
#include "../numbered_probes.h"
