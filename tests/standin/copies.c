/* Copies. Each is turned into a 3D one. Arrays are not modelled. */
#include "standin/standin.h"

#define HOST CU_MEMORYTYPE_HOST
#define DEVICE CU_MEMORYTYPE_DEVICE
#define UNIFIED CU_MEMORYTYPE_UNIFIED

#define SIDE_OF(copy, side)                                                               \
    ((struct work_side){((copy)->side##MemoryType == HOST ? (uintptr_t)(copy)->side##Host \
                                                          : (copy)->side##Device) +       \
                            (copy)->side##XInBytes +                                      \
                            ((copy)->side##Y + (copy)->side##Z * (copy)->side##Height) *  \
                                (copy)->side##Pitch,                                      \
                        (copy)->side##Pitch, (copy)->side##Pitch * (copy)->side##Height})

static size_t side_span(const struct work *work, const struct work_side *side)
{
    return (work->layers - 1) * side->layer_pitch + (work->rows - 1) * side->row_pitch + work->size;
}

/* The side's allocation, or NULL if it is pageable. */
static const struct allocation *side_check(const struct work *work, const struct work_side *side,
                                           CUmemorytype type, CUcontext context)
{
    size_t span = side_span(work, side);
    const struct allocation *first = memory_at(side->address, 1);

    require(type != CU_MEMORYTYPE_ARRAY, "arrays are not modelled");
    require(type != DEVICE || memory_reach(context, side->address, span),
            "a side is not this context's memory");
    require(!first || memory_at(side->address, span), "the copy runs past its allocation");
    return first;
}

static bool is_host(const struct allocation *allocation)
{
    return !allocation || allocation->kind == MEMORY_PINNED ||
           allocation->kind == MEMORY_REGISTERED;
}

/* The processor packs the source's rows at once. */
static void stage(struct work *work)
{
    uint8_t *next = work->staged = malloc(work->size * work->rows * work->layers);

    require(next, "out of memory");
    for (size_t layer = 0; layer < work->layers; layer++)
        for (size_t row = 0; row < work->rows; row++, next += work->size)
            memcpy(next,
                   (void *)(work->from.address + row * work->from.row_pitch +
                            layer * work->from.layer_pitch),
                   work->size);
    work->from = (struct work_side){(uintptr_t)work->staged, work->size, work->size * work->rows};
}

struct work work_of_copy(const CUDA_MEMCPY3D *copy)
{
    return (struct work){.to = SIDE_OF(copy, dst),
                         .from = SIDE_OF(copy, src),
                         .size = copy->WidthInBytes,
                         .rows = copy->Height,
                         .layers = copy->Depth};
}

CUresult copy_enqueue(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    struct work work = work_of_copy(copy);

    ENTER_CONTEXT(context);
    TRY(stream_resolve(&stream));
    require(context_home(stream->context) == context, "the stream is not this context's");
    if (!work.size || !work.rows || !work.layers)
        return CUDA_SUCCESS;
    if (!work.to.address || !work.from.address ||
        (work.rows > 1 && work.size > min_u64(copy->srcPitch, copy->dstPitch)))
        return CUDA_ERROR_INVALID_VALUE;
    bool to_host = is_host(side_check(&work, &work.to, copy->dstMemoryType, context));
    const struct allocation *from = side_check(&work, &work.from, copy->srcMemoryType, context);

    if (stream->capturing)
        return capture_node(
            stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_MEMCPY, .memcpy.copyParams = *copy});
    if (to_host && is_host(from)) {
        /* The calling thread does this one, once the stream has got there. */
        TRY(stream_add(stream, (struct work){0}));
        TRY(stream_drain(stream));
        stage(&work);
        transfer_run(&work);
        free(work.staged);
        return CUDA_SUCCESS;
    }
    if (!from)
        stage(&work);
    return stream_add(stream, work);
}

static CUresult copy_bytes(uint64_t to, CUmemorytype to_type, uint64_t from, CUmemorytype from_type,
                           size_t size, CUstream stream)
{
    CUDA_MEMCPY3D copy = {.srcMemoryType = from_type,
                          .srcHost = (void *)from,
                          .srcDevice = from,
                          .dstMemoryType = to_type,
                          .dstHost = (void *)to,
                          .dstDevice = to,
                          .srcPitch = size,
                          .dstPitch = size,
                          .srcHeight = 1,
                          .dstHeight = 1,
                          .WidthInBytes = size,
                          .Height = 1,
                          .Depth = 1};

    return copy_enqueue(&copy, stream);
}

static CUresult then_wait(CUresult result)
{
    return result ? result : cuStreamSynchronize(NULL);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                              CUstream hStream)
{
    return copy_bytes(dstDevice, DEVICE, (uintptr_t)srcHost, HOST, ByteCount, hStream);
}

CUresult cuMemcpyDtoHAsync_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    return copy_bytes((uintptr_t)dstHost, HOST, srcDevice, DEVICE, ByteCount, hStream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    return copy_bytes(dstDevice, DEVICE, srcDevice, DEVICE, ByteCount, hStream);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    return copy_bytes(dst, UNIFIED, src, UNIFIED, ByteCount, hStream);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    ENTER();
    require(memory_reach(dstContext, dstDevice, ByteCount) &&
                memory_reach(srcContext, srcDevice, ByteCount),
            "a side is not its context's memory");
    return cuMemcpyAsync(dstDevice, srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    return then_wait(cuMemcpyHtoDAsync_v2(dstDevice, srcHost, ByteCount, NULL));
}

CUresult cuMemcpyDtoH_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return then_wait(cuMemcpyDtoHAsync_v2(dstHost, srcDevice, ByteCount, NULL));
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    return then_wait(cuMemcpyDtoDAsync_v2(dstDevice, srcDevice, ByteCount, NULL));
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    return then_wait(cuMemcpyAsync(dst, src, ByteCount, NULL));
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount)
{
    return then_wait(
        cuMemcpyPeerAsync(dstDevice, dstContext, srcDevice, srcContext, ByteCount, NULL));
}

#define PLANE_FIELDS(copy, side)                                                    \
    .side##XInBytes = (copy)->side##XInBytes, .side##Y = (copy)->side##Y,           \
    .side##MemoryType = (copy)->side##MemoryType, .side##Host = (copy)->side##Host, \
    .side##Device = (copy)->side##Device, .side##Pitch = (copy)->side##Pitch

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    CUDA_MEMCPY3D copy = {PLANE_FIELDS(pCopy, src), PLANE_FIELDS(pCopy, dst),
                          .WidthInBytes = pCopy->WidthInBytes, .Height = pCopy->Height, .Depth = 1};

    if (pCopy->WidthInBytes > min_u64(pCopy->srcPitch, pCopy->dstPitch) || fault_is("no-rows"))
        return CUDA_ERROR_INVALID_VALUE;
    return copy_enqueue(&copy, hStream);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *pCopy)
{
    return then_wait(cuMemcpy2DAsync_v2(pCopy, NULL));
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *pCopy)
{
    return cuMemcpy2D_v2(pCopy);
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    return copy_enqueue(pCopy, hStream);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *pCopy)
{
    return then_wait(copy_enqueue(pCopy, NULL));
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *pCopy, CUstream hStream)
{
    CUDA_MEMCPY3D copy;

    _Static_assert(sizeof copy == sizeof *pCopy, "the contexts lie in the reserved fields");
    memcpy(&copy, pCopy, sizeof copy);
    copy.reserved0 = copy.reserved1 = NULL;
    copy.srcMemoryType = copy.srcMemoryType == DEVICE ? UNIFIED : copy.srcMemoryType;
    copy.dstMemoryType = copy.dstMemoryType == DEVICE ? UNIFIED : copy.dstMemoryType;
    return copy_enqueue(&copy, hStream);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *pCopy)
{
    return then_wait(cuMemcpy3DPeerAsync(pCopy, NULL));
}

static CUresult batch_check(CUstream stream)
{
    bool is_legacy = stream == CU_STREAM_LEGACY || (!stream && !call_is_per_thread);

    return is_legacy ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* The copies of a batch have no order, so the last goes first. */
CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                               CUstream hStream)
{
    TRY(batch_check(hStream));
    if (!numAttrs || attrsIdxs[0] || !attrs->srcAccessOrder)
        return CUDA_ERROR_INVALID_VALUE;
    while (count--)
        TRY(cuMemcpyAsync(dsts[count], srcs[count], sizes[count], hStream));
    return CUDA_SUCCESS;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                            size_t *failIdx, CUstream hStream)
{
    *failIdx = SIZE_MAX;
    return cuMemcpyBatchAsync_v2(dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs, hStream);
}

#define OPERAND_FIELDS(one, side)                                                           \
    .side##MemoryType =                                                                     \
        (one)->side.type == CU_MEMCPY_OPERAND_TYPE_POINTER ? UNIFIED : CU_MEMORYTYPE_ARRAY, \
    .side##Device = (one)->side.op.ptr.ptr,                                                 \
    .side##Pitch = max_u64((one)->side.op.ptr.rowLength, (one)->extent.width),              \
    .side##Height = max_u64((one)->side.op.ptr.layerHeight, (one)->extent.height)

CUresult cuMemcpy3DBatchAsync_v2(size_t numOps, CUDA_MEMCPY3D_BATCH_OP *opList,
                                 unsigned long long flags, CUstream hStream)
{
    TRY(flags ? CUDA_ERROR_INVALID_VALUE : batch_check(hStream));
    while (numOps--) {
        const CUDA_MEMCPY3D_BATCH_OP *one = &opList[numOps];
        CUDA_MEMCPY3D copy = {OPERAND_FIELDS(one, src), OPERAND_FIELDS(one, dst),
                              .WidthInBytes = one->extent.width, .Height = one->extent.height,
                              .Depth = one->extent.depth};

        TRY(copy_enqueue(&copy, hStream));
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3DBatchAsync(size_t numOps, CUDA_MEMCPY3D_BATCH_OP *opList, size_t *failIdx,
                              unsigned long long flags, CUstream hStream)
{
    *failIdx = SIZE_MAX;
    return cuMemcpy3DBatchAsync_v2(numOps, opList, flags, hStream);
}
