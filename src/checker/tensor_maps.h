/* What the opaque bytes of a tensor map mean. */
#pragma once

#include "tensor/map.h"

/* Decodes the first SITE_TENSOR_MAP_BYTES if the driver's encoder agrees with the decoder, and
 * else looks among the maps that the program encoded last. Returns why that failed, or NULL. Must
 * not have the lock. */
const char *tensor_map_describe(const void *bytes, enum site_tensor_mode mode,
                                struct tensor_map *out);
