/* The entry probes that clear a warp's state as it begins. */
#pragma once

#include "loader/loader.h"

/* For a verified set: puts one before all others for each MAP_WARP_STATE that a probe uses, in
 * the kernels of those probes. */
int warp_state_add_resets(struct probe_set *set, struct error *error);
