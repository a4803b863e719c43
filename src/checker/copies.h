/* The bytes that copies and memsets touch. */
#pragma once

#include "driver/api.h"
#include "race/bytes.h"
#include "race/steps.h"

/* A side that is a CUDA array, and a memset's source, has the width 0. */
struct transfer {
    struct race_box to, from;
};

/* What cuMemcpy3D would move. */
struct transfer transfer_of_layers(const struct cu_layers *layers);

/* Makes both sides known as allocations. Asks the driver, so it must not have the lock. */
void transfer_prepare(const struct transfer *transfer);

/* Reports both sides at the place, and has the host watched there. Leaves the step open, which may
 * be NULL. Needs the lock. */
void transfer_report(const struct transfer *transfer, struct race_step *step, uint32_t place);
