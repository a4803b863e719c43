/* Every form of copy and memset. A rehearsal shows which bytes it moves; then another stream
 * writes, one at a time, either those or all the others. It prints the forms and the bytes written.
 */
#include <cuda.h> /* first, for the names that programs see */

#include "agent/program.h"

enum { BYTES = 255, PITCH = 16, HEIGHT = 4 };

static CUcontext context;
static CUstream stream, intruder;
static CUdeviceptr to, from;

#define SIDES                                                                                     \
    .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = from, .srcXInBytes = 1, .srcY = 1,        \
    .srcPitch = PITCH, .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = to, .dstXInBytes = 3, \
    .dstY = 2, .dstPitch = PITCH - 4, .WidthInBytes = 5, .Height = 2
#define DEPTH .srcZ = 1, .srcHeight = HEIGHT, .dstHeight = HEIGHT + 1, .Depth = 2
#define ROWS (&(CUDA_MEMCPY2D){SIDES})
#define LAYERS (&(CUDA_MEMCPY3D){SIDES, DEPTH})
#define PEER_LAYERS \
    (&(CUDA_MEMCPY3D_PEER){SIDES, DEPTH, .srcContext = context, .dstContext = context})
#define RANGES                                                                                     \
    (CUdeviceptr[]){to + 100, to + 1}, (CUdeviceptr[]){from + 2, from + 60}, (size_t[]){3, 9}, 2,  \
        &(CUmemcpyAttributes){.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM}, (size_t[]){0}, \
        1

static CUDA_MEMCPY3D_BATCH_OP *batched_layers(void)
{
    static CUDA_MEMCPY3D_BATCH_OP copies[2];

    copies[0] = copies[1] = (CUDA_MEMCPY3D_BATCH_OP){
        .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = from + 1, PITCH, HEIGHT}}},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {.ptr = to + 3}}},
        .extent = {3, 2, 2},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    copies[1].src.op.ptr.ptr += 8;
    copies[1].dst.op.ptr.ptr += 100;
    copies[1].dst.op.ptr.rowLength = 7;
    return copies;
}

/* The first versions of the batches, which cuda.h no longer names. */
#undef cuMemcpyBatchAsync
#undef cuMemcpy3DBatchAsync
CUresult __CUDA_API_PTSZ(cuMemcpyBatchAsync)(CUdeviceptr *, CUdeviceptr *, size_t *, size_t,
                                             CUmemcpyAttributes *, size_t *, size_t, size_t *,
                                             CUstream);
CUresult __CUDA_API_PTSZ(cuMemcpy3DBatchAsync)(size_t, CUDA_MEMCPY3D_BATCH_OP *, size_t *,
                                               unsigned long long, CUstream);

/* False past the last. Each has its own line, and so its own finding. */
static bool run_form(unsigned form)
{
    unsigned next = 0;
    size_t failed;

#define FORM(call)      \
    if (form == next++) \
    return CHECK(call), true
    FORM(cuMemcpy(to + 2, from + 5, 7));
    FORM(cuMemcpyDtoD(to + 2, from + 5, 7));
    FORM(cuMemcpy2D(ROWS));
    FORM(cuMemcpy2DUnaligned(ROWS));
    FORM(cuMemcpy3D(LAYERS));
    FORM(cuMemsetD8(to + 1, 0xff, 5));
    FORM(cuMemsetD16(to + 2, 0xffff, 5));
    FORM(cuMemsetD32(to + 4, UINT32_MAX, 5));
    FORM(cuMemsetD2D8(to + 1, PITCH, 0xff, 3, 2));
    FORM(cuMemsetD2D16(to + 2, PITCH, 0xffff, 3, 2));
    FORM(cuMemsetD2D32(to + 4, PITCH, UINT32_MAX, 3, 2));
    FORM(cuMemcpyAsync(to + 2, from + 5, 7, stream));
    FORM(cuMemcpyDtoDAsync(to + 2, from + 5, 7, stream));
    FORM(cuMemcpyPeerAsync(to + 2, context, from + 5, context, 7, stream));
    FORM(cuMemcpy2DAsync(ROWS, stream));
    FORM(cuMemcpy3DAsync(LAYERS, stream));
    FORM(cuMemcpy3DPeerAsync(PEER_LAYERS, stream));
    FORM(cuMemsetD8Async(to + 1, 0xff, 5, stream));
    FORM(cuMemsetD16Async(to + 2, 0xffff, 5, stream));
    FORM(cuMemsetD32Async(to + 4, UINT32_MAX, 5, stream));
    FORM(cuMemsetD2D8Async(to + 1, PITCH, 0xff, 3, 2, stream));
    FORM(cuMemsetD2D16Async(to + 2, PITCH, 0xffff, 3, 2, stream));
    FORM(cuMemsetD2D32Async(to + 4, PITCH, UINT32_MAX, 3, 2, stream));
    FORM(__CUDA_API_PTSZ(cuMemcpyBatchAsync)(RANGES, &failed, stream));
    FORM(__CUDA_API_PTSZ(cuMemcpyBatchAsync_v2)(RANGES, stream));
    FORM(__CUDA_API_PTSZ(cuMemcpy3DBatchAsync)(2, batched_layers(), &failed, 0, stream));
    FORM(__CUDA_API_PTSZ(cuMemcpy3DBatchAsync_v2)(2, batched_layers(), 0, stream));
    FORM(cuStreamWriteValue32(stream, to + 4, UINT32_MAX, 0));
    FORM(cuStreamWriteValue64(stream, to + 8, UINT64_MAX, 0));
    return false;
}

/* A source's byte is 1 more than its index, and a memset's is past them. */
static bool rehearse(unsigned form, bool written[BYTES], bool read[BYTES])
{
    uint8_t bytes[BYTES];

    for (size_t i = 0; i < BYTES; i++)
        bytes[i] = i + 1;
    CHECK(cuMemcpyHtoD(from, bytes, BYTES));
    CHECK(cuMemsetD8(to, 0, BYTES));
    CHECK(cuCtxSynchronize());
    if (!run_form(form))
        return false;
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyDtoH(bytes, to, BYTES));
    for (size_t i = 0; i < BYTES; i++) {
        written[i] = bytes[i];
        if (bytes[i] && bytes[i] != 0xff)
            read[bytes[i] - 1] = true;
    }
    return true;
}

static unsigned intrude(CUdeviceptr start, const bool *touched, bool wanted)
{
    unsigned count = 0;

    for (size_t i = 0; i < BYTES; i++) {
        if (touched[i] == wanted) {
            CHECK(cuMemsetD8Async(start + i, 0, 1, intruder));
            count++;
        }
    }
    return count;
}

int main(int argc, char **argv)
{
    bool hits = argc > 1 && !strcmp(argv[1], "touched");
    unsigned form = 0, count = 0;

    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuMemAlloc(&to, BYTES));
    CHECK(cuMemAlloc(&from, BYTES));
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    /* It would follow a call that was taken to be in the legacy stream. */
    CHECK(cuStreamCreate(&intruder, CU_STREAM_DEFAULT));
#else
    CHECK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CHECK(cuStreamCreate(&intruder, CU_STREAM_NON_BLOCKING));
#endif
    for (;; form++) {
        bool written[BYTES], read[BYTES] = {0};

        if (!rehearse(form, written, read))
            break;
        run_form(form);
        count += intrude(to, written, hits) + intrude(from, read, hits);
        CHECK(cuCtxSynchronize());
    }
    printf("forms %u, bytes %u.\n", form, count);
    return 0;
}
