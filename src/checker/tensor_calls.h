/* The arguments of cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col. */
#pragma once

#include "checker/call.h"
#include "tensor/map.h"

/* CUtensorMap */
struct opaque_tensor_map {
    _Alignas(128) uint8_t bytes[128];
};

/* The types of CUtensorMapDataType that fill whole bytes, and each one's size. */
enum { TENSOR_TYPES = 13, TENSOR_SAMPLES = TENSOR_TYPES };
#define TENSOR_TYPE_BYTES                     \
    {                                         \
        1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4 \
    }

/* For a call that has succeeded. False if such a map is not supported. */
bool tensor_read_call(const struct checked_call *call, struct tensor_map *out);

/* Has the driver encode a map near the address, and describes it. Between them, the samples have
 * every type and rank, and different numbers in all fields. */
cu_result tensor_encode_sample(enum site_tensor_mode mode, unsigned index, uint64_t address,
                               struct opaque_tensor_map *encoded, struct tensor_map *out);
