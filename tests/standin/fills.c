/* Memsets, and a stream's writes of and waits for values. */
#include "standin/standin.h"

static CUresult write_rows(struct work work, CUstream stream)
{
    ENTER();
    TRY(stream_resolve(&stream));
    if (!work.size || !work.rows)
        return CUDA_SUCCESS;
    if (work.to.address % work.element_size || (work.rows > 1 && work.size > work.to.row_pitch) ||
        !memory_reach(context_home(stream->context), work.to.address,
                      (work.rows - 1) * work.to.row_pitch + work.size))
        return CUDA_ERROR_INVALID_VALUE;
    return stream_add(stream, work);
}

CUresult fill_enqueue(const CUDA_MEMSET_NODE_PARAMS *fill, CUstream stream)
{
    return write_rows((struct work){.to = {.address = fill->dst, .row_pitch = fill->pitch},
                                    .size = fill->width * fill->elementSize,
                                    .rows = fill->height,
                                    .layers = 1,
                                    .element_size = fill->elementSize,
                                    .value = fill->value},
                      stream);
}

/* A memset without a stream waits only if it sets pinned memory. */
static CUresult fill_by_default(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    ENTER();
    TRY(fill_enqueue(fill, NULL));
    const struct allocation *target = memory_at(fill->dst, 1);

    return target && (target->kind == MEMORY_PINNED || target->kind == MEMORY_REGISTERED)
               ? cuStreamSynchronize(NULL)
               : CUDA_SUCCESS;
}

#define FILL(pitch, value, width, height) \
    (&(CUDA_MEMSET_NODE_PARAMS){dstDevice, pitch, value, sizeof(value), width, height})

#define MEMSETS(bits, type, value)                                                                 \
    CUresult cuMemsetD##bits##_v2(CUdeviceptr dstDevice, type value, size_t N)                     \
    {                                                                                              \
        return fill_by_default(FILL(0, value, N, 1));                                              \
    }                                                                                              \
    CUresult cuMemsetD##bits##Async(CUdeviceptr dstDevice, type value, size_t N, CUstream hStream) \
    {                                                                                              \
        return fill_enqueue(FILL(0, value, N, 1), hStream);                                        \
    }                                                                                              \
    CUresult cuMemsetD2D##bits##_v2(CUdeviceptr dstDevice, size_t dstPitch, type value,            \
                                    size_t Width, size_t Height)                                   \
    {                                                                                              \
        return fill_by_default(FILL(dstPitch, value, Width, Height));                              \
    }                                                                                              \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr dstDevice, size_t dstPitch, type value,          \
                                      size_t Width, size_t Height, CUstream hStream)               \
    {                                                                                              \
        return fill_enqueue(FILL(dstPitch, value, Width, Height), hStream);                        \
    }

MEMSETS(8, unsigned char, uc)
MEMSETS(16, unsigned short, us)
MEMSETS(32, unsigned, ui)

static CUresult write_value(CUstream stream, uint64_t address, uint64_t value, unsigned size)
{
    return write_rows((struct work){.to.address = address,
                                    .size = size,
                                    .rows = 1,
                                    .layers = 1,
                                    .element_size = size,
                                    .value = value},
                      stream);
}

static CUresult wait_value(CUstream stream, uint64_t address, uint64_t value, unsigned size,
                           unsigned flags)
{
    ENTER();
    TRY(stream_resolve(&stream));
    if (address % size || !memory_reach(context_home(stream->context), address, size))
        return CUDA_ERROR_INVALID_VALUE;
    return stream_add(stream, (struct work){.from.address = address,
                                            .element_size = size,
                                            .value = value,
                                            .waits_for_value = true,
                                            .wait_flags = flags});
}

#define VALUE_CALLS(bits, version)                                                     \
    CUresult cuStreamWriteValue##bits##version(CUstream stream, CUdeviceptr addr,      \
                                               cuuint##bits##_t value, unsigned flags) \
    {                                                                                  \
        return flags > CU_STREAM_WRITE_VALUE_NO_MEMORY_BARRIER                         \
                   ? CUDA_ERROR_INVALID_VALUE                                          \
                   : write_value(stream, addr, value, sizeof value);                   \
    }                                                                                  \
    CUresult cuStreamWaitValue##bits##version(CUstream stream, CUdeviceptr addr,       \
                                              cuuint##bits##_t value, unsigned flags)  \
    {                                                                                  \
        return wait_value(stream, addr, value, sizeof value, flags);                   \
    }

VALUE_CALLS(32, )
VALUE_CALLS(32, _v2)
VALUE_CALLS(64, )
VALUE_CALLS(64, _v2)

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned count,
                               CUstreamBatchMemOpParams *paramArray, unsigned flags)
{
    require(!flags, "flags are not modelled");
    for (const CUstreamBatchMemOpParams *one = paramArray; one < paramArray + count; one++) {
        CUdeviceptr address = one->waitValue.address;

        if (one->operation == CU_STREAM_MEM_OP_WRITE_VALUE_32)
            TRY(write_value(stream, address, one->writeValue.value, 4));
        else if (one->operation == CU_STREAM_MEM_OP_WRITE_VALUE_64)
            TRY(write_value(stream, address, one->writeValue.value64, 8));
        else if (one->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32)
            TRY(wait_value(stream, address, one->waitValue.value, 4, one->waitValue.flags));
        else if (one->operation == CU_STREAM_MEM_OP_WAIT_VALUE_64)
            TRY(wait_value(stream, address, one->waitValue.value64, 8, one->waitValue.flags));
    }
    return CUDA_SUCCESS;
}
