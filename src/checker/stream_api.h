/* What the checker needs of cuda.h for streams and copies, beyond driver/api.h. tests/race_calls
 * holds it against the toolkit's. */
#pragma once

#include "checker/checker.h"

/* X(our name, cuda.h's name, value) */
#define STREAM_CONSTANTS(X)                                               \
    X(CUDA_RECORD_EXTERNAL, CU_EVENT_RECORD_EXTERNAL, 1)                  \
    X(CUDA_POINTER_OWNER, CU_POINTER_ATTRIBUTE_CONTEXT, 1)                \
    X(CUDA_SOURCE_IN_STREAM, CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, 1)        \
    X(CUDA_SOURCE_IN_CALL, CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL, 2) \
    X(CUDA_SOURCE_ANY_TIME, CU_MEMCPY_SRC_ACCESS_ORDER_ANY, 3)            \
    X(CUDA_OPERAND_ARRAY, CU_MEMCPY_OPERAND_TYPE_ARRAY, 2)                \
    X(CUDA_VALUE_WAIT_32, CU_STREAM_MEM_OP_WAIT_VALUE_32, 1)              \
    X(CUDA_VALUE_WRITE_32, CU_STREAM_MEM_OP_WRITE_VALUE_32, 2)            \
    X(CUDA_VALUE_WAIT_64, CU_STREAM_MEM_OP_WAIT_VALUE_64, 4)              \
    X(CUDA_VALUE_WRITE_64, CU_STREAM_MEM_OP_WRITE_VALUE_64, 5)            \
    X(CUDA_UNTIL_REACHED, CU_STREAM_WAIT_VALUE_GEQ, 0)                    \
    X(CUDA_UNTIL_EQUAL, CU_STREAM_WAIT_VALUE_EQ, 1)                       \
    X(CUDA_UNTIL_AND, CU_STREAM_WAIT_VALUE_AND, 2)                        \
    X(CUDA_UNTIL_NOR, CU_STREAM_WAIT_VALUE_NOR, 3)

/* X(cuda.h's error, value): a kernel's faults, after which its context runs nothing more. */
#define KERNEL_FAULTS(X)                     \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)       \
    X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)        \
    X(CUDA_ERROR_ASSERT, 710)                \
    X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)  \
    X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)   \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, 716)    \
    X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717) \
    X(CUDA_ERROR_INVALID_PC, 718)            \
    X(CUDA_ERROR_LAUNCH_FAILED, 719)

/* X(cuda.h's format, value, bytes of a channel). An element has the array's number of channels. */
#define ARRAY_FORMATS(X)                    \
    X(CU_AD_FORMAT_UNSIGNED_INT8, 0x01, 1)  \
    X(CU_AD_FORMAT_UNSIGNED_INT16, 0x02, 2) \
    X(CU_AD_FORMAT_UNSIGNED_INT32, 0x03, 4) \
    X(CU_AD_FORMAT_SIGNED_INT8, 0x08, 1)    \
    X(CU_AD_FORMAT_SIGNED_INT16, 0x09, 2)   \
    X(CU_AD_FORMAT_SIGNED_INT32, 0x0a, 4)   \
    X(CU_AD_FORMAT_HALF, 0x10, 2)           \
    X(CU_AD_FORMAT_FLOAT, 0x20, 4)

#define STREAM_CONSTANT(name, theirs, value) name = (value),
enum { STREAM_CONSTANTS(STREAM_CONSTANT) };
#undef STREAM_CONSTANT

struct CUarray_st;
struct CUDA_ARRAY3D_DESCRIPTOR_st;

/* Any of them may be NULL. */
#define STREAM_FUNCTIONS(X)                                                  \
    X(stream_get_flags, cuStreamGetFlags, (cu_stream, unsigned *))           \
    X(context_of_green, cuCtxFromGreenCtx, (cu_context *, cu_green_context)) \
    X(array_describe, cuArray3DGetDescriptor_v2,                             \
      (struct CUDA_ARRAY3D_DESCRIPTOR_st *, struct CUarray_st *))

extern struct stream_driver {
    STREAM_FUNCTIONS(CHECKER_FIELD)
} stream_driver;

#define CUDA_LEGACY_STREAM ((cu_stream)1)
#define CUDA_THREADS_STREAM ((cu_stream)2)

struct cu_array_shape {
    size_t width, height, depth;
    unsigned format, channels, flags;
};

/* What cuMemcpyBatchAsync takes. */
struct cu_copy_attributes {
    unsigned source_order; /* CUDA_SOURCE_* */
    unsigned hints[4], flags;
};

/* What cuMemcpy3DBatchAsync takes. Lengths are in elements. */
struct cu_batched_layers {
    struct cu_operand {
        unsigned type;
        union {
            cu_address address;
            struct CUarray_st *array;
        };
        size_t row_length, layer_height, hint;
    } from, to;
    size_t width, height, depth;
    unsigned source_order, flags;
};

/* What cuStreamBatchMemOp takes. */
struct cu_value_operation {
    unsigned type; /* CUDA_VALUE_*, or one that touches nothing */
    cu_address address;
    uint64_t value; /* of a 32-bit one, the upper half is arbitrary */
    unsigned flags;
    uint64_t reserved[2];
};

/* What a signal of an external semaphore takes, and a wait too. */
struct cu_semaphore_use {
    uint64_t value;
    uint8_t rest[136];
};
