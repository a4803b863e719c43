#define RING_BYTES (1 << 25)
#include "../numbered_probes.h"
