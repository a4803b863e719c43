/* The bytes that copies and memsets touch. */
#pragma once

#include "driver/api.h"
#include "race/access.h"
#include "race/bytes.h"
#include "race/completion.h"

/* A side that is a CUDA array, and a memset's source, has the width 0. */
struct transfer {
    struct race_box to, from;
};

/* What cuMemcpy3D would move. */
struct transfer transfer_of_layers(const struct cu_layers *layers);

/* A side with the width 0 counts as device memory. */
struct transfer_kinds {
    enum race_memory_kind to, from;
};

/* Makes both sides known as allocations. Asks the driver, so it must not have the lock. */
struct transfer_kinds transfer_prepare(const struct transfer *transfer);

/* Reports both sides at the place, and has the host watched there. Leaves the step open, which may
 * be NULL. Needs the lock. */
void transfer_report(const struct transfer *transfer, struct race_step *step, uint32_t place);

/* The same for one access to all of the boxes. Needs the lock. */
void boxes_report(const struct race_box *boxes, size_t count, struct race_step *step,
                  struct race_access access);

/* Reports as unchecked that a copy has a CUDA array on either side. */
void transfer_note_array(void);
