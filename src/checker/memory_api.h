/* The part of the driver's API that only the checking of memory needs. tests/race_memory holds it
 * against cuda.h. */
#pragma once

#include "driver/api.h"

/* X(our name, cuda.h's name, value) */
#define MEMORY_CONSTANTS(X)                                                              \
    X(CUDA_INVALID_DEVICE, CUDA_ERROR_INVALID_DEVICE, 101)                               \
    X(CUDA_DEVICE_SHARES_REGISTERED_ADDRESSES,                                           \
      CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM, 91)                   \
    X(CUDA_DEVICE_CPU, CU_DEVICE_CPU, -1)                                                \
    X(CUDA_DEVICE_NONE, CU_DEVICE_INVALID, -2)                                           \
    X(CUDA_PINNED_PORTABLE, CU_MEMHOSTALLOC_PORTABLE, 1)                                 \
    X(CUDA_PINNED_MAPPED, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                  \
    X(CUDA_REGISTER_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE, 1)                            \
    X(CUDA_REGISTER_IO, CU_MEMHOSTREGISTER_IOMEMORY, 4)                                  \
    X(CUDA_ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL, 1)                                       \
    X(CUDA_ATTACH_HOST, CU_MEM_ATTACH_HOST, 2)                                           \
    X(CUDA_ATTACH_SINGLE, CU_MEM_ATTACH_SINGLE, 4)                                       \
    X(CUDA_POINTER_DEVICE_ADDRESS, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3)               \
    X(CUDA_POINTER_BUFFER_ID, CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                         \
    X(CUDA_POINTER_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED, 8)                       \
    X(CUDA_POINTER_RANGE_START, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)               \
    X(CUDA_POINTER_RANGE_SIZE, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12)                      \
    X(CUDA_LOCATION_NONE, CU_MEM_LOCATION_TYPE_INVALID, 0)                               \
    X(CUDA_LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE, 1)                              \
    X(CUDA_LOCATION_HOST, CU_MEM_LOCATION_TYPE_HOST, 2)                                  \
    X(CUDA_LOCATION_NODE, CU_MEM_LOCATION_TYPE_HOST_NUMA, 3)                             \
    X(CUDA_LOCATION_CURRENT_NODE, CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT, 4)             \
    X(CUDA_ADVISE_READ_MOSTLY, CU_MEM_ADVISE_SET_READ_MOSTLY, 1)                         \
    X(CUDA_ADVISE_NOT_READ_MOSTLY, CU_MEM_ADVISE_UNSET_READ_MOSTLY, 2)                   \
    X(CUDA_ADVISE_PREFERRED, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, 3)                    \
    X(CUDA_ADVISE_NOT_PREFERRED, CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION, 4)              \
    X(CUDA_ADVISE_ACCESSED_BY, CU_MEM_ADVISE_SET_ACCESSED_BY, 5)                         \
    X(CUDA_ADVISE_NOT_ACCESSED_BY, CU_MEM_ADVISE_UNSET_ACCESSED_BY, 6)                   \
    X(CUDA_RANGE_READ_MOSTLY, CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY, 1)                     \
    X(CUDA_RANGE_PREFERRED, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION, 2)                \
    X(CUDA_RANGE_ACCESSED_BY, CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY, 3)                     \
    X(CUDA_RANGE_PREFETCHED, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION, 4)           \
    X(CUDA_RANGE_PREFERRED_TYPE, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE, 5)      \
    X(CUDA_RANGE_PREFERRED_ID, CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID, 6)          \
    X(CUDA_RANGE_PREFETCHED_TYPE, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE, 7) \
    X(CUDA_RANGE_PREFETCHED_ID, CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID, 8)

#define MEMORY_CONSTANT(name, theirs, value) name = (value),
enum { MEMORY_CONSTANTS(MEMORY_CONSTANT) };
#undef MEMORY_CONSTANT

/* X(field, symbol, parameters). Each may be missing. */
#define MEMORY_FUNCTIONS(X)                                                                        \
    X(pointer_get_attributes, cuPointerGetAttributes, (unsigned, unsigned *, void **, cu_address)) \
    X(get_address_range, cuMemGetAddressRange_v2, (cu_address *, size_t *, cu_address))

/* CUmemLocation. As an argument it fills one word. */
struct cu_location {
    unsigned type;
    int id;
};
