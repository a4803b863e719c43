/* Allocations and frees of every kind but managed. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "race_memory/steps.h"

enum { SEGMENT = 1 << 16 };

static CUmemGenericAllocationHandle handle_new(void)
{
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
    CUmemGenericAllocationHandle handle;

    CHECK(cuMemCreate(&handle, SEGMENT, &properties, 0));
    return handle;
}

static CUdeviceptr reserve(void)
{
    CUdeviceptr start;

    CHECK(cuMemAddressReserve(&start, (size_t)4 * SEGMENT, 0, 0, 0));
    return start;
}

static void *pages_new(void)
{
    void *pages = mmap(NULL, SEGMENT, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    EXPECT(pages != MAP_FAILED);
    return pages;
}

static CUdeviceptr import(void)
{
    static CUipcMemHandle handle;
    static bool has_handle;
    CUdeviceptr start;

    if (!has_handle)
        CHECK(cuIpcGetMemHandle(&handle, device_new()));
    has_handle = true;
    CHECK(cuIpcOpenMemHandle_v2(&start, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)); /* ipc: */
    return start;
}

static CUdeviceptr allocate(char **kind)
{
    CUdeviceptr start = 0;
    CUmemoryPool pool;
    size_t pitch;

    CHECK(cuDeviceGetDefaultMemPool(&pool, 0));
    if (is_given(kind, "device"))
        CHECK(cuMemAlloc_v2(&start, BYTES)); /* device: */
    if (is_given(kind, "rows"))
        CHECK(cuMemAllocPitch_v2(&start, &pitch, 100, 3, 4)); /* rows: */
    if (is_given(kind, "host"))
        CHECK(cuMemAllocHost_v2((void **)&start, BYTES)); /* host: */
    if (is_given(kind, "flagged"))
        CHECK(cuMemHostAlloc((void **)&start, BYTES, CU_MEMHOSTALLOC_DEVICEMAP)); /* flagged: */
    if (is_given(kind, "registered"))
        CHECK(cuMemHostRegister_v2((void *)(start = (uintptr_t)pages_new()), 300, 0)); /* reg: */
    if (is_given(kind, "pool"))
        CHECK(cuMemAllocFromPoolAsync(&start, BYTES, pool, left)); /* pool: */
    if (is_given(kind, "mapped"))
        CHECK(cuMemMap(start = reserve(), SEGMENT, 0, handle_new(), 0)); /* mapped: */
    CHECK(cuStreamSynchronize(left));
    return is_given(kind, "ipc") ? import() : start;
}

static void release(char **kind, CUdeviceptr start)
{
    if (is_given(kind, "host") || is_given(kind, "flagged"))
        CHECK(cuMemFreeHost((void *)start));
    else if (is_given(kind, "registered"))
        CHECK(cuMemHostUnregister((void *)start));
    else if (is_given(kind, "mapped"))
        CHECK(cuMemUnmap(start, SEGMENT));
    else if (is_given(kind, "ipc"))
        CHECK(cuIpcCloseMemHandle(start));
    else
        CHECK(cuMemFree_v2(start));
}

SCENARIO(clash)
{
    CUdeviceptr start = allocate(arguments);

    FILL(start, 8, left);      /* clash */
    FILL(start + 7, 8, right); /* clash */
}

SCENARIO(free_early)
{
    CUdeviceptr start = allocate(arguments);

    FILL(start, 8, left);
    release(arguments, start);
}

SCENARIO(free_in_time)
{
    for (char **kind = arguments; *kind; kind++) {
        CUdeviceptr start = allocate(kind);

        FILL(start, 8, left);
        CHECK(cuStreamSynchronize(left));
        release(kind, start);
    }
}

SCENARIO(free_as_barrier)
{
    CUdeviceptr start = device_new(), other = device_new();

    FILL(start, 8, left); /* barrier */
    CHECK(cuMemFree_v2(other));
    FILL(start, 8, right); /* barrier */
}

/* The second range is on a page that is protected for the first. */
SCENARIO(register_neighbour)
{
    char *pages = pages_new();

    CHECK(cuMemHostRegister_v2(pages, 64, 0));
    FILL(pages, 8, left);
    CHECK(cuMemHostRegister_v2(pages + 64, 64, CU_MEMHOSTREGISTER_READ_ONLY));
    pages[64] = 1;
    CHECK(cuMemcpyHtoDAsync_v2(device_new(), pages + 64, 8, right)); /* neighbour */
    CHECK(cuStreamSynchronize(left));
    CHECK(cuMemHostUnregister(pages));
    pages[0] = 2;
    *(volatile char *)&pages[65] = 2; /* neighbour */
}

SCENARIO(free_fails)
{
    CUdeviceptr start = device_new();

    FILL(start, 8, left); /* failed */
    EXPECT(cuMemFreeHost((void *)start) == CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuMemUnmap(start, BYTES) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemFree_v2(0));
    FILL(start, 8, right); /* failed */
}

static CUdeviceptr segment;

static void *remap(void *unused)
{
    gpu_open(0);
    CHECK(cuMemMap(segment, SEGMENT, 0, handle_new(), 0));
    FILL(segment, 8, right);
    return unused;
}

/* Two segments end in one call, and the first is mapped again by another thread. */
SCENARIO(segments)
{
    CUfunction store = function_of(module_from("kernels.cubin"), "store");
    pthread_t thread;

    segment = reserve();
    for (size_t i = 0; i < 2; i++)
        CHECK(cuMemMap(segment + i * SEGMENT, SEGMENT, 0, handle_new(), 0));
    run(store, left, segment, 1);
    run(store, left, segment + SEGMENT, 1);
    if (is_given(arguments, "fixed"))
        CHECK(cuStreamSynchronize(left));
    CHECK(cuMemUnmap(segment, (size_t)2 * SEGMENT));
    EXPECT(!pthread_create(&thread, NULL, remap, NULL) && !pthread_join(thread, NULL));
}

SCENARIO(alias)
{
    CUmemGenericAllocationHandle handle = handle_new();
    CUdeviceptr start = reserve();

    CHECK(cuMemMap(start, SEGMENT, 0, handle, 0));
    if (is_given(arguments, "fixed"))
        CHECK(cuMemUnmap(start, SEGMENT));
    CHECK(cuMemMap(start + SEGMENT, SEGMENT, 0, handle, 0));
}

SCENARIO(import_twice)
{
    CUdeviceptr start = import();

    EXPECT(import() == start);
    FILL(start, 8, left); /* imported */
    CHECK(cuIpcCloseMemHandle(start));
    FILL(start, 8, right); /* imported */
}

SCENARIO(ordered)
{
    CUfunction store = function_of(module_from("kernels.cubin"), "store");
    CUdeviceptr start, again;

    CHECK(cuMemAllocAsync(&start, BYTES, left));
    if (!is_given(arguments, "unready"))
        CHECK(cuStreamSynchronize(left));
    if (!is_given(arguments, "late"))
        run(store, right, start, 1);
    if (!is_given(arguments, "early"))
        CHECK(cuStreamSynchronize(right));
    CHECK(cuMemFreeAsync(start, left));
    if (is_given(arguments, "late")) {
        run(store, right, start, 1);
        return;
    }
    CHECK(cuMemAllocAsync(&again, BYTES, left));
    EXPECT(again == start);
    FILL(again, BYTES, left);
    CHECK(cuMemFreeAsync(again, left));
}

SCENARIO(unseen)
{
    CUfunction store = function_of(module_from("kernels.cubin"), "store");
    void *pages = pages_new();

    standin_adopt_unseen(pages, 1024);
    run(store, left, (uintptr_t)pages + 512, 1);
    run(store, right, (uintptr_t)pages + 512, 2);
}

/* The address is pageable, then one library's, then another's, then registered. */
SCENARIO(unseen_changes)
{
    void *pages = pages_new();

    CHECK(cuMemcpyDtoHAsync_v2(pages, device_new(), 8, left));
    for (int round = 0; round < 2; round++) {
        standin_adopt_unseen(pages, 1024);
        FILL(pages, 8, round ? left : right);
        standin_free_unseen(pages);
    }
    CHECK(cuMemHostRegister_v2(pages, SEGMENT, 0));
    FILL(pages, 8, right);
}

static char pageable[2 * 5000];
static atomic_bool is_reused;

/* As malloc does, this hands the bytes over by no edge that can be seen. */
static void *download_next(void *source)
{
    gpu_open(0);
    while (!is_reused)
        usleep(100);
    CHECK(cuMemcpyDtoHAsync_v2(pageable + 4, (uintptr_t)source, 8, right)); /* pageable */
    return NULL;
}

SCENARIO(reuse_pageable)
{
    CUdeviceptr source = device_new();
    pthread_t thread;

    EXPECT(!pthread_create(&thread, NULL, download_next, (void *)source));
    CHECK(cuMemcpyDtoHAsync_v2(pageable, source, 8, left)); /* pageable */
    if (is_given(arguments, "fixed"))
        CHECK(cuStreamSynchronize(left));
    is_reused = true;
    EXPECT(!pthread_join(thread, NULL));
}

SCENARIO(much_pageable)
{
    CUdeviceptr source = device_new();

    for (size_t i = 0; i < sizeof pageable; i += 2) {
        CHECK(cuMemcpyDtoHAsync_v2(pageable + i, source, 1, left));
        if (is_given(arguments, "fixed") && i % 1000 == 0)
            CHECK(cuStreamSynchronize(left));
    }
}

SCENARIO(churn)
{
    for (int round = 0; round < 3000; round++) {
        CUdeviceptr start = device_new();

        FILL(start, BYTES, round % 2 ? left : right);
        CHECK(cuStreamSynchronize(round % 2 ? left : right));
        CHECK(cuMemFree_v2(start));
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        LISTED(clash),    LISTED(free_early),     LISTED(free_as_barrier),    LISTED(free_fails),
        LISTED(segments), LISTED(alias),          LISTED(import_twice),       LISTED(ordered),
        LISTED(unseen),   LISTED(unseen_changes), LISTED(reuse_pageable),     LISTED(much_pageable),
        LISTED(churn),    LISTED(free_in_time),   LISTED(register_neighbour),
    };

    gpu_open(0);
    open_streams();
    EXPECT(argc > 1 && !scenario_main(scenarios, ARRAY_COUNT(scenarios), argv));
    CHECK(cuCtxSynchronize());
    return 0;
}
