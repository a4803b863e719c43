#define RING_BYTES (1 << 25)
#define FIXED_BYTES (1 << 30)
#include "../numbered_probes.h"
