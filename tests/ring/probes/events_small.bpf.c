/* Rings that have home shards, and that a busy kernel overflows. */
#define RING_BYTES (1 << 17)
#include "../numbered_probes.h"
